// Says where the daemon is, and how to connect to it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

#include "core/os/unique_fd.h"
#include "core/tls/pem_files.h"

namespace shapecache::cli {

struct Endpoint {
  std::string runtime_dir;  // If empty, look where the client library would.
  std::string target;       // HOST:PORT, in place of the runtime directory.
  // These two are PEM text. If both are empty, TCP is not encrypted.
  std::string tls_authorities;
  tls::Identity tls_identity;
  // The name to expect in the daemon's certificate. If empty, it is the host of `target`.
  std::string tls_server_name;
  std::chrono::milliseconds timeout = std::chrono::seconds(10);  // For one request.
};

// The result of an attempt to connect to a Unix socket.
struct SocketAttempt {
  internal::UniqueFd socket;  // Non-blocking.
  int error = 0;              // The errno of connect(), or 0 on success.
  pid_t peer = 0;             // The listener's pid; 0 if it is in another PID namespace.
};

SocketAttempt TryToConnect(const std::string& path);

// A connection to a daemon's grpc.sock, on which nothing has been sent yet.
struct LocalConnection {
  internal::UniqueFd socket;  // Non-blocking.
  std::string runtime_dir;
  std::string path;
  pid_t daemon_pid = 0;  // 0 if the daemon is in another PID namespace.
};

// Connects to grpc.sock without gRPC, which would report every failure in the same way. The Error
// that this throws distinguishes a missing daemon from a socket that this user may not use.
LocalConnection ConnectLocally(const std::string& runtime_dir);

}  // namespace shapecache::cli
