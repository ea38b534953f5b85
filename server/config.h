#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/pool/pool.h"
#include "server/grpc/grpc_server.h"
#include "server/host/runtime_directory.h"
#include "server/host/tcp_address.h"
#include "server/local/local_server.h"
#include "server/state_file.h"

namespace shapecache::server {

// The daemon's settings, from its flags and environment variables. Most defaults are in the option
// structs of the parts that use them.
struct Config {
  std::string runtime_dir;
  SocketAccess access;
  internal::PoolOptions pool;
  LocalServerOptions local;
  GrpcOptions grpc;
  std::optional<TcpAddress> grpc_address;
  std::optional<TcpAddress> metrics_address;
  std::vector<std::string> preload;  // The paths of the key files to load before serving.
  StateFileOptions state_file;
};

}  // namespace shapecache::server
