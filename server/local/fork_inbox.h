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
// Each client that connects gets a fork socket, which its descendants inherit. They are a family. A
// parent sends before it forks, so a scan can fetch the lease from here and never waits for a
// worker.
//
// Thread-safe.
// Invariants:
// 1. A message leaves its socket only once its lease is in the pool, or is known to be bad.
// 2. This is reset or destroyed only after the pool is frozen.
class ForkInbox {
 public:
  using Pipe = std::pair<internal::UniqueFd, internal::UniqueFd>;
  // Takes over a child whose lease is in the pool. Called on any thread, under this object's lock.
  using OnChild =
      std::function<void(std::unique_ptr<AttachedClient> child, internal::UniqueFd socket)>;

  // `max_holds` is for each lease. Once the pool has `max_leases`, a family that sends one more can
  // send no further ones. There are no more families than that either.
  ForkInbox(internal::LeaseRegistry& leases, uint32_t max_holds, size_t max_leases,
            OnChild on_child);

  // Returns the client's end of a new fork socket. Throws Error if there can be none.
  internal::UniqueFd AddFamily(const internal::Peer& founder);

  // The reading end of a pipe that nobody writes to. A worker that finds it hung up knows that
  // nothing will ever be freed again. A fork socket cannot tell it that, since any member of the
  // family can shut the socket down for all of them.
  [[nodiscard]] int lifeline() const noexcept { return lifeline_.first.get(); }

  // Starts afresh for the next pool: it hangs the lifeline up, and closes all fork sockets. Only
  // the thread that calls `lifeline` may call this.
  void Reset(Pipe next_lifeline);

  // Readable while ReceiveAll has work to do.
  [[nodiscard]] int fd() const noexcept { return epoll_.get(); }

  // Receives all that has been sent. Returns false if it lacks the descriptors or the memory.
  [[nodiscard]] bool ReceiveAll();

 private:
  struct Family {
    internal::UniqueFd socket;
    internal::Peer founder;  // Stands for each child until that has said hello.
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
  std::map<int, Family> families_ SC_GUARDED_BY(mutex_);  // By their socket.
};

}  // namespace shapecache::server
