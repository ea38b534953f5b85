#pragma once

#include <string_view>

namespace shapecache::server {

// Sends `state`, such as "READY=1", to systemd by the protocol of sd_notify(3), which needs no
// library. Does nothing unless $NOTIFY_SOCKET is set. A failure is logged.
void NotifyServiceManager(std::string_view state);

}  // namespace shapecache::server
