#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>

#include "core/os/unique_fd.h"

namespace shapecache::server {

// An IPv4 or IPv6 address and port to listen on.
class TcpAddress {
 public:
  // Reads "HOST:PORT", "[IPv6]:PORT", or ":PORT" for all of IPv4. A name stands for its first
  // address, IPv4 if it has one. Throws Error(kInvalidArgument).
  static TcpAddress Resolve(const std::string& text);
  static TcpAddress BoundTo(int socket);

  // Returns a socket that does not listen yet. Throws Error, with a remedy that names `flag`.
  [[nodiscard]] internal::UniqueFd Bind(const std::string& flag) const;

  [[nodiscard]] bool is_ipv6() const { return storage_.ss_family == AF_INET6; }
  [[nodiscard]] bool is_loopback() const;
  // Numeric, and in brackets if it is IPv6.
  [[nodiscard]] std::string host() const;
  [[nodiscard]] uint16_t port() const;
  [[nodiscard]] std::string ToString() const { return host() + ":" + std::to_string(port()); }

 private:
  TcpAddress() = default;

  template <typename Sockaddr>
  [[nodiscard]] const Sockaddr& As() const {
    return reinterpret_cast<const Sockaddr&>(storage_);
  }

  sockaddr_storage storage_{};
  socklen_t size_ = sizeof(storage_);
};

}  // namespace shapecache::server
