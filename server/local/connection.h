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

// The state that all connections share. Only the I/O thread touches it.
struct Connections {
  LivePool& pool;
  internal::LeaseRegistry& leases;
  const LocalServerOptions options;
  ForkInbox& forks;
  std::optional<IoExecutor> helpers;  // The helper threads, which run slow requests.
  std::list<Connection*> open;
  size_t attached = 0;            // The number of clients that count against --max-clients.
  std::list<Connection*> silent;  // Connections that have sent no hello yet, oldest first.
  std::list<std::shared_ptr<AsyncMisses>> awake_queues;  // In the order of their turns.
  std::array<TroubleLog, kRefusalCount> refusals;
};

// The pause before a retry. It is long enough not to spin while descriptors are short, and short
// enough to recover soon afterwards.
inline constexpr std::chrono::milliseconds kRetryPause{20};

Task<> Sleep(std::chrono::milliseconds duration);

// The completion handler for a task that the daemon cannot do without. It rethrows the task's
// exception, which ends the daemon.
inline void Rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

// Serves one peer of the local protocol, from its hello (its first frame) until its lease ends. It
// handles one request at a time and never blocks the I/O thread, so a slow or silent peer delays
// nobody else.
//
// Invariant: until its pool is frozen, a client's lease is dropped only when the client has hung
// up, no process maps the lease, and the leases of its forked children have been received.
class Connection {
 public:
  // Creates a Connection and runs it to its end. `forked_child` is the client that ForkInbox has
  // registered for a forked child, or null for a peer that connected to client.sock.
  static Task<> Run(Connections& all, Socket socket, std::unique_ptr<AttachedClient> forked_child);

  Connection(Connections& all, Socket socket, std::unique_ptr<AttachedClient> forked_child);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Ends the wait for a hello, by shutting down the reading side. A hello that was already sent is
  // still read, but the peer can send no more.
  void StopWaiting();
  // Hangs up on a client whose pool is frozen. No reply reaches it from now on.
  void CutOff();
  [[nodiscard]] bool has_client() const { return client_ != nullptr; }
  [[nodiscard]] std::chrono::steady_clock::time_point opened() const { return opened_; }

 private:
  // Each of these throws Error to refuse the peer.
  Task<std::optional<ReceivedHello>> ReadHello();
  void Greet(ReceivedHello& received);
  void Attach(const internal::Terms& terms);
  void AttachVersion1(ReceivedHello& received, const internal::Terms& terms);
  void RequireRoom() const;
  void SendWelcome(const internal::Terms& terms, std::span<const int> descriptors);
  Task<> ServeRequests();
  // Creates a miss queue and replies with its descriptor, or with an error. If the client asks
  // again because it has lost its queue, the new one replaces the old.
  void OpenMissQueue(uint32_t sequence);

  // Adopt starts to count the client against --max-clients, and StopCountingAsClient stops counting
  // it.
  void Adopt(std::unique_ptr<AttachedClient> client);
  void StopCountingAsClient();
  Task<> AwaitHangUp();
  Task<> AwaitEndOfLease();
  void Refuse(const Error& error);
  // Sends without blocking, and returns how many bytes were sent.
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
  bool counts_as_client_ = false;  // Whether it counts against the cap on clients.
  std::unique_ptr<AttachedClient> client_;
  std::shared_ptr<internal::Pool> pool_;       // The client's pool, until its last request.
  std::shared_ptr<AsyncMisses> async_misses_;  // Null until the client asks for a miss queue.
};

}  // namespace shapecache::server
