#pragma once

#include <string>

#include "client/cli/rpc/endpoint.h"

namespace shapecache::cli {

// What an endpoint's TLS files hold. Each is empty if its option is not given.
struct TlsPems {
  std::string authority;
  std::string certificate;
  std::string key;
};

// Reads each file once, so a pipe will do. Throws Error(kInvalidArgument), with the file and the
// cause, if one is unusable. gRPC would only say that the daemon is unavailable.
TlsPems LoadTls(const Endpoint& endpoint);

}  // namespace shapecache::cli
