#include "server/host/tcp_address.h"

#include <netdb.h>
#include <netinet/in.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <memory>
#include <system_error>

#include "shapecache/error.h"

namespace shapecache::server {
namespace {

struct HostAndPort {
  std::string host;
  std::string port;
};

bool IsPort(const std::string& text) {
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  return error == std::errc() && end == text.data() + text.size();
}

HostAndPort Split(const std::string& text) {
  if (const size_t colon = text.rfind(':'); colon != std::string::npos) {
    const std::string host = text.substr(0, colon);
    const std::string port = text.substr(colon + 1);
    if (IsPort(port)) {
      if (host.empty()) return {"0.0.0.0", port};
      if (host.front() == '[' && host.back() == ']') return {host.substr(1, colon - 2), port};
      if (host.find(':') == std::string::npos) return {host, port};
    }
  }
  throw Error(ErrorCode::kInvalidArgument,
              '"' + text + "\" is not HOST:PORT, such as 127.0.0.1:17420 or [::1]:17420");
}

}  // namespace

TcpAddress TcpAddress::Resolve(const std::string& text) {
  const auto [host, port] = Split(text);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &first); error != 0) {
    throw Error(ErrorCode::kInvalidArgument,
                "cannot resolve \"" + host + "\": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = first;

  TcpAddress address;
  address.size_ = chosen->ai_addrlen;
  std::memcpy(&address.storage_, chosen->ai_addr, address.size_);
  return address;
}

TcpAddress TcpAddress::BoundTo(int socket) {
  TcpAddress address;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&address.storage_), &address.size_) != 0) {
    internal::ThrowErrno("cannot read a socket's address");
  }
  return address;
}

internal::UniqueFd TcpAddress::Bind(const std::string& flag) const {
  const std::string what = "cannot listen on " + ToString() + ": ";
  internal::UniqueFd fd(socket(storage_.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // SO_REUSEADDR lets a restart pass connections in TIME_WAIT, but never a live listener.
  const int on = 1;
  if (fd && setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
      bind(fd.get(), &As<sockaddr>(), size_) == 0) {
    return fd;
  }
  const std::string cause = errno == EADDRINUSE ? "another program listens there"
                                                : std::generic_category().message(errno);
  throw Error(ErrorCode::kUnavailable,
              what + cause + "; give " + flag + " another address, or off");
}

bool TcpAddress::is_loopback() const {
  if (is_ipv6()) return IN6_IS_ADDR_LOOPBACK(&As<sockaddr_in6>().sin6_addr);
  return ntohl(As<sockaddr_in>().sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

std::string TcpAddress::host() const {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(&As<sockaddr>(), size_, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return is_ipv6() ? "[" + std::string(text.data()) + "]" : text.data();
}

uint16_t TcpAddress::port() const {
  return ntohs(is_ipv6() ? As<sockaddr_in6>().sin6_port : As<sockaddr_in>().sin_port);
}

}  // namespace shapecache::server
