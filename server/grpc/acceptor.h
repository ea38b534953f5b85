#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <thread>

#include "core/os/unique_fd.h"

namespace shapecache::server {

// The kernel's number for an open socket, which it never reuses. 0 if `fd` is not one.
uint64_t CookieOf(int fd);

// Accepts connections in gRPC's stead, on a thread of its own. gRPC 1.51's own listener stops for
// good after one EMFILE, has no cap, unlinks a live Unix socket and hides the peer's user.
class Acceptor {
 public:
  struct Options {
    uint32_t max_connections = 0;
    // Takes over a non-blocking connection, and closes it some day.
    std::function<void(internal::UniqueFd)> on_connection;
    // Called for a connection past the cap, which is then closed.
    std::function<void()> on_refusal;
  };

  // `listener` is listening, and blocks.
  Acceptor(internal::UniqueFd listener, Options options);
  ~Acceptor() { Stop(); }

  // No callback runs after this returns.
  void Stop();

  // After Stop: breaks the connections that are still open.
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
