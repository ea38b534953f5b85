#include "server/host/service_manager.h"

#include <string>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/datagram_protocol.hpp>

#include "core/os/environment.h"
#include "server/log.h"

namespace shapecache::server {

void NotifyServiceManager(std::string_view state) try {
  std::string address = internal::Environment("NOTIFY_SOCKET");
  if (address.empty()) return;
  if (address.front() == '@') address.front() = '\0';  // An abstract address.
  using Protocol = boost::asio::local::datagram_protocol;
  boost::asio::io_context io;
  Protocol::socket(io, Protocol()).send_to(boost::asio::buffer(state), Protocol::endpoint(address));
} catch (const boost::system::system_error& error) {
  Log(Severity::kWarning,
      "cannot send " + std::string(state) + " to $NOTIFY_SOCKET: " + error.code().message());
}

}  // namespace shapecache::server
