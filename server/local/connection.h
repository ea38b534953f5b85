#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/thread_pool.hpp>

#include "core/wire/frame.h"
#include "server/local/attached_client.h"
#include "server/local/hello_reader.h"
#include "server/local/local_server.h"

namespace shapecache::server {

namespace asio = boost::asio;

using IoExecutor = asio::io_context::executor_type;
template <typename T = void>
using Task = asio::awaitable<T, IoExecutor>;
using Socket = asio::basic_stream_socket<asio::local::stream_protocol, IoExecutor>;

class Connection;

// What all connections share. Only the I/O thread touches it.
struct Connections {
  internal::Pool& pool;
  const LocalServerOptions options;
  asio::thread_pool* helpers = nullptr;  // For requests that take long.
  size_t open = 0;
  size_t attached = 0;
  std::list<Connection*> silent;  // Those whose hello has not come yet, oldest first.
  std::chrono::steady_clock::time_point next_warning;
};

// Long enough not to spin on a shortage of descriptors, and short enough not to prolong it.
inline constexpr std::chrono::milliseconds kRetryPause{20};

Task<> Sleep(std::chrono::milliseconds duration);

// One peer on client.sock, from its hello until it hangs up. It has one request in hand at a time,
// so a slow or silent peer holds up nobody else.
//
// Invariant: once a client may hold records, its lease is dropped only after it has hung up.
class Connection {
 public:
  // Owns the connection until it ends.
  static Task<> Run(Connections& all, Socket socket);

  Connection(Connections& all, Socket socket);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Ends the wait for a hello. One that was sent already is still read, and no other can be sent.
  void StopWaiting();
  [[nodiscard]] std::chrono::steady_clock::time_point opened() const { return opened_; }

 private:
  // Each of these throws Error to refuse the peer.
  Task<std::optional<Introduction>> ReadHello();
  void Attach(const Introduction& introduction);
  void Welcome();
  Task<> ServeRequests();

  Task<> AwaitHangUp();
  void Refuse(const Error& error);
  // Never blocks. Returns how many bytes went.
  size_t TrySend(std::span<const std::byte> bytes);
  void LeaveSilentList();

  Connections& all_;
  Socket socket_;
  const std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
  internal::Peer peer_;
  internal::FrameBuffer inbox_;
  std::optional<std::list<Connection*>::iterator> silent_entry_;
  bool stopped_waiting_ = false;
  std::optional<AttachedClient> client_;
};

}  // namespace shapecache::server
