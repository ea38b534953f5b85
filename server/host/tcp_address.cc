#include "server/host/tcp_address.h"

#include <sys/socket.h>

#include <algorithm>
#include <charconv>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "shapecache/error.h"

namespace shapecache::server {

using boost::asio::ip::make_address;
using boost::asio::ip::tcp;

TcpAddress TcpAddress::Resolve(const std::string& text) {
  // Asio wants the host and the port as two arguments, and would wrap a port that is too large.
  const size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  uint16_t port = 0;
  const char* const end = text.data() + text.size();
  if (colon == std::string::npos || (!bracketed && host.find(':') != std::string::npos) ||
      std::from_chars(&text[colon + 1], end, port) != std::from_chars_result{end, std::errc()}) {
    throw Error(ErrorCode::kInvalidArgument,
                '"' + text + "\" is not HOST:PORT, such as 127.0.0.1:17420 or [::1]:17420");
  }
  if (host.empty()) return {"0.0.0.0", port};
  if (bracketed) host = host.substr(1, host.size() - 2);

  boost::asio::io_context io;
  boost::system::error_code error;
  const auto found = tcp::resolver(io).resolve(host, "", tcp::resolver::flags(), error);
  if (error) {
    throw Error(ErrorCode::kInvalidArgument, "cannot resolve \"" + host + "\": " + error.message());
  }
  const auto ipv4 = std::find_if(found.begin(), found.end(), [](const tcp::endpoint& endpoint) {
    return endpoint.address().is_v4();
  });
  return {(ipv4 != found.end() ? ipv4 : found.begin())->endpoint().address().to_string(), port};
}

TcpAddress TcpAddress::BoundTo(int socket) {
  tcp::endpoint endpoint;
  auto size = static_cast<socklen_t>(endpoint.capacity());
  if (getsockname(socket, endpoint.data(), &size) != 0) {
    internal::ThrowErrno("cannot read a socket's address");
  }
  return {endpoint.address().to_string(), endpoint.port()};
}

internal::UniqueFd TcpAddress::Bind(const std::string& flag) const try {
  const tcp::endpoint endpoint(make_address(ip_), port_);
  boost::asio::io_context io;
  tcp::acceptor acceptor(io, endpoint.protocol());
  // This lets a restart pass connections in TIME_WAIT, but never a live listener.
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  acceptor.bind(endpoint);
  return internal::UniqueFd(acceptor.release());
} catch (const boost::system::system_error& error) {
  const std::string cause = error.code() == boost::asio::error::address_in_use
                                ? "another program listens there"
                                : error.code().message();
  throw Error(ErrorCode::kUnavailable, "cannot listen on " + ToString() + ": " + cause + "; give " +
                                           flag + " another address, or off");
}

bool TcpAddress::is_loopback() const { return make_address(ip_).is_loopback(); }

}  // namespace shapecache::server
