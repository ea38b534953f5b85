// Where the daemon is.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

#include "core/os/unique_fd.h"
#include "core/tls/pem_files.h"

namespace shapecache::cli {

struct Endpoint {
  std::string runtime_dir;  // Empty: where the client library would look.
  std::string target;       // HOST:PORT, in place of the runtime directory.
  // PEM text. With neither, TCP is not encrypted.
  std::string tls_authorities;
  tls::Identity tls_identity;
  std::string tls_server_name;                                   // Empty: the host of `target`.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);  // For one request.
};

struct SocketAttempt {
  internal::UniqueFd socket;  // Non-blocking.
  int error = 0;              // Of connect.
  pid_t peer = 0;             // 0 if it is in another PID namespace.
};

SocketAttempt TryToConnect(const std::string& path);

// A connection to a daemon's grpc.sock, on which nothing has been said yet.
struct LocalConnection {
  internal::UniqueFd socket;  // Non-blocking.
  std::string runtime_dir;
  std::string path;
  pid_t daemon_pid = 0;  // 0 if the daemon is in another PID namespace.
};

// gRPC would report every failure to connect alike. This throws an Error that tells a missing
// daemon from a socket that this user may not use.
LocalConnection ConnectLocally(const std::string& runtime_dir);

}  // namespace shapecache::cli
