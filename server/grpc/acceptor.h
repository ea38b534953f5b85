#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <thread>

#include "core/os/unique_fd.h"

namespace shapecache::server {

// Returns the socket's cookie: a number that the kernel never gives to another socket. Returns 0 if
// `fd` is not an open socket.
uint64_t CookieOf(int fd);

// Accepts connections for gRPC, on a thread of its own. We do not use gRPC's listener, because in
// 1.51 it stops for ever after one EMFILE, has no cap on connections, unlinks a Unix socket that
// is in use, and does not tell the peer's user.
class Acceptor {
 public:
  struct Options {
    uint32_t max_connections = 0;
    // Takes ownership of a new, non-blocking connection. It only borrows the listener.
    std::function<void(int listener, internal::UniqueFd connection)> on_connection;
    // Called for a connection past the cap, which is then closed.
    std::function<void()> on_refusal;
  };

  // `listener` is a blocking socket that is listening.
  Acceptor(internal::UniqueFd listener, Options options);
  ~Acceptor() { Stop(); }

  // No callback runs after this returns.
  void Stop();

  // Shuts down the connections that are still open. Call Stop first.
  void Disconnect();

 private:
  void Run(const std::stop_token& stop);
  void Admit(internal::UniqueFd connection);
  void ForgetClosed();

  internal::UniqueFd listener_;
  Options options_;
  // From descriptor to socket cookie. gRPC does not say when it closes a connection, but the kernel
  // never reuses a cookie: a descriptor that has another one, or none, was closed.
  std::map<int, uint64_t> connections_;
  std::jthread thread_;
};

}  // namespace shapecache::server
