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

// What the flags and variables say. Each part of the daemon has the defaults of its own options.
struct Config {
  std::string runtime_dir;
  SocketAccess access;
  internal::PoolOptions pool;
  LocalServerOptions local;
  GrpcOptions grpc;
  std::optional<TcpAddress> grpc_address;
  std::optional<TcpAddress> metrics_address;
  std::vector<std::string> preload;
  StateFileOptions state_file;
};

}  // namespace shapecache::server
