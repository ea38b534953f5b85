#pragma once

#include <string_view>

namespace shapecache::internal {

// Takes one message, which starts with "gRPC: " or "protobuf: ". Any thread may call it.
using LibraryLogHandler = void (*)(bool is_error, std::string_view message);

// Sends the messages of gRPC and protobuf to `handler`. They would otherwise go to standard error
// in a format of their own, with a peer's text unescaped. Call it once, before gRPC is initialised.
void ForwardLibraryLogs(LibraryLogHandler handler);

}  // namespace shapecache::internal
