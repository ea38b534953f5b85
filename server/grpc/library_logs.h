#pragma once

namespace shapecache::server {

// Sends the messages of gRPC and protobuf to the daemon's log. They would otherwise go to standard
// error in a format of their own, with a peer's text unescaped. Call it before gRPC is initialised.
void ForwardLibraryLogs();

}  // namespace shapecache::server
