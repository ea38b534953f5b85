#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "core/wire/frame.h"
#include "server/local/attached_client.h"
#include "server/local/fork_inbox.h"
#include "server/local/hello_reader.h"
#include "server/local/local_server.h"
#include "server/log.h"

namespace shapecache::server {

namespace asio = boost::asio;

using IoExecutor = asio::io_context::executor_type;
template <typename T = void>
using Task = asio::awaitable<T, IoExecutor>;
using Socket = asio::basic_stream_socket<asio::local::stream_protocol, IoExecutor>;

class AsyncMisses;
class Connection;

// What all connections share. Only the I/O thread touches it.
struct Connections {
  LivePool& pool;
  internal::LeaseRegistry& leases;
  const LocalServerOptions options;
  ForkInbox& forks;
  std::optional<IoExecutor> helpers;  // For requests that take long.
  std::list<Connection*> open;
  size_t attached = 0;            // Clients that may still make requests.
  std::list<Connection*> silent;  // Those whose hello has not come yet, oldest first.
  std::list<std::shared_ptr<AsyncMisses>> awake_queues;  // In the order of their turns.
  std::array<TroubleLog, kRefusalCount> refusals;
};

// Long enough not to spin on a shortage of descriptors, and short enough not to prolong it.
inline constexpr std::chrono::milliseconds kRetryPause{20};

Task<> Sleep(std::chrono::milliseconds duration);

// Completes a task that the daemon cannot do without, so that its failure ends the daemon.
inline void Rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

// One peer, from its hello until its lease ends. It has one request in hand at a time, so a slow or
// silent peer holds up nobody else.
//
// Invariant: a client's lease is dropped only after the client has hung up, no process maps the
// lease, and the leases of its children have been received; or else after its pool is frozen.
class Connection {
 public:
  // Owns the connection until it ends. `forked_child` is null for a peer on client.sock.
  static Task<> Run(Connections& all, Socket socket, std::unique_ptr<AttachedClient> forked_child);

  Connection(Connections& all, Socket socket, std::unique_ptr<AttachedClient> forked_child);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Ends the wait for a hello. One that was sent already is still read, and no other can be sent.
  void StopWaiting();
  // Hangs up on a client of a pool that is frozen. No reply reaches it from now on.
  void CutOff();
  [[nodiscard]] bool has_client() const { return client_ != nullptr; }
  [[nodiscard]] std::chrono::steady_clock::time_point opened() const { return opened_; }

 private:
  // Each of these throws Error to refuse the peer.
  Task<std::optional<Introduction>> ReadHello();
  void Greet(Introduction& introduction);
  void Attach(const internal::Terms& terms);
  void AttachVersion1(Introduction& introduction, const internal::Terms& terms);
  void RequireRoom() const;
  void SendWelcome(const internal::Terms& terms, std::span<const int> descriptors);
  Task<> ServeRequests();
  // Replies with its descriptor, or with an error. It replaces a queue that the client has lost.
  void OpenMissQueue(uint32_t sequence);

  void Adopt(std::unique_ptr<AttachedClient> client);
  void GiveUpPlace();
  Task<> AwaitHangUp();
  Task<> AwaitEndOfLease();
  void Refuse(const Error& error);
  // Never blocks. Returns how many bytes went.
  size_t TrySend(std::span<const std::byte> bytes);
  void LeaveSilentList();

  Connections& all_;
  Socket socket_;
  const std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
  internal::Peer peer_;
  internal::FrameBuffer inbox_;
  const std::list<Connection*>::iterator open_entry_ = all_.open.insert(all_.open.end(), this);
  std::optional<std::list<Connection*>::iterator> silent_entry_;
  bool stopped_waiting_ = false;
  bool has_place_ = false;  // Whether it counts against the cap on clients.
  std::unique_ptr<AttachedClient> client_;
  std::shared_ptr<internal::Pool> pool_;       // The client's, for as long as it makes requests.
  std::shared_ptr<AsyncMisses> async_misses_;  // Null until the client asks for a miss queue.
};

}  // namespace shapecache::server
