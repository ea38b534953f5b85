#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "core/os/mutex.h"
#include "core/os/unique_fd.h"
#include "core/pool/lease_registry.h"
#include "server/local/attached_client.h"

namespace shapecache::server {

// Receives the leases and connections that workers make for their children.
//
// Each client that connects gets a fork socket, which its descendants inherit. The processes that
// share one are called a family. A parent sends its child's lease before it forks, so an eviction's
// scan of the leases can fetch it from here, and never has to wait for a worker.
//
// Thread-safe.
// Invariants:
// 1. A message is removed from its socket only once its lease is in the LeaseRegistry, or is known
//    to be invalid.
// 2. The inbox is reset or destroyed only after the pool is frozen.
class ForkInbox {
 public:
  using Pipe = std::pair<internal::UniqueFd, internal::UniqueFd>;
  // Takes ownership of a child whose lease has been registered. It is called on any thread, under
  // this object's lock.
  using OnChild =
      std::function<void(std::unique_ptr<AttachedClient> child, internal::UniqueFd socket)>;

  // `max_holds` is the capacity of each lease. Once the registry has `max_leases` leases, a family
  // that sends one more can send no further ones. `max_leases` also limits the number of families.
  // Raising --max-clients raises it.
  ForkInbox(internal::LeaseRegistry& leases, uint32_t max_holds, size_t max_leases,
            OnChild on_child);

  // Creates a fork socket for a new client, and returns the client's end. Throws Error if there are
  // too many families, or the socket cannot be created.
  internal::UniqueFd AddFamily(const internal::Peer& founder);

  // Returns the lifeline: the reading end of a pipe that nobody writes to. A worker that finds it
  // hung up knows that nothing in its pool will ever be freed again. A fork socket cannot tell it
  // that, since any member of the family can shut the socket down for all of them.
  [[nodiscard]] int lifeline() const noexcept { return lifeline_.first.get(); }

  // Prepares for the next pool: it hangs up the lifeline, installs `next_lifeline`, and closes all
  // fork sockets. Only the thread that calls lifeline() may call this.
  void Reset(Pipe next_lifeline);

  // Returns a descriptor that is readable while ReceiveAll has work to do.
  [[nodiscard]] int fd() const noexcept { return epoll_.get(); }

  // Receives every lease that has been sent. Returns false if it ran out of descriptors or memory;
  // the remaining messages stay in their sockets for a later call.
  [[nodiscard]] bool ReceiveAll();

 private:
  struct Family {
    internal::UniqueFd socket;
    // The client that got the socket. A child is listed under this identity until its own hello.
    internal::Peer founder;
  };
  enum class Received { kOne, kNothingYet, kEnd };

  void Drain(Family& family, bool hung_up) SC_REQUIRES(mutex_);
  Received ReceiveOne(const Family& family) SC_REQUIRES(mutex_);

  internal::LeaseRegistry& leases_;
  const uint32_t max_holds_;
  const size_t max_leases_;
  const OnChild on_child_;
  Pipe lifeline_ = internal::CreatePipe();
  const internal::UniqueFd epoll_;

  internal::Mutex mutex_;
  std::map<int, Family> families_ SC_GUARDED_BY(mutex_);  // Keyed by the socket's descriptor.
};

}  // namespace shapecache::server
