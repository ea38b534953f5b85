#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "core/os/unique_fd.h"

namespace shapecache::server {

// An IPv4 or IPv6 address and port to listen on. It wraps Asio, so that its users need not include
// Asio's headers.
class TcpAddress {
 public:
  // Parses "HOST:PORT", "[IPv6]:PORT", or ":PORT" for all IPv4 interfaces. A host name resolves to
  // its first IPv4 address, or else to its first address. Throws Error(kInvalidArgument).
  static TcpAddress Resolve(const std::string& text);
  static TcpAddress BoundTo(int socket);

  // Returns a bound socket that does not listen yet. Throws Error, with a remedy that names `flag`.
  [[nodiscard]] internal::UniqueFd Bind(const std::string& flag) const;

  [[nodiscard]] bool is_ipv6() const { return ip_.find(':') != std::string::npos; }
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] std::string ToString() const {
    return (is_ipv6() ? "[" + ip_ + "]" : ip_) + ":" + std::to_string(port_);
  }

 private:
  TcpAddress(std::string ip, uint16_t port) : ip_(std::move(ip)), port_(port) {}

  std::string ip_;
  uint16_t port_;
};

}  // namespace shapecache::server
