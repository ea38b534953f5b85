#pragma once

#include <cstdint>
#include <memory>

#include "core/os/unique_fd.h"
#include "core/pool/pool.h"
#include "server/grpc/tls.h"
#include "server/metrics/traffic.h"

namespace shapecache::server {

struct GrpcOptions {
  uint32_t max_connections = 256;  // Per listener.
  uint32_t max_calls = 256;        // From the request's arrival until the peer has its reply.
  bool allow_clear_by_anyone = false;
  TlsFiles tls;  // For TCP.
};

// Serves shapecache.v1.ShapeCache, health and reflection, on a fixed number of threads. None of the
// first two's calls occupies a thread while it waits for its peer.
class GrpcServer {
 public:
  // The threads of a server with so many listeners, gRPC's own included.
  struct Threads {
    int idle;
    int busy;
  };
  static Threads ThreadsNeeded(int listeners);

  // Throws Error if the TLS files are unusable.
  GrpcServer(internal::Pool& pool, Traffic& traffic, GrpcOptions options);
  // Gives the calls in progress a second to end, and then breaks their connections.
  ~GrpcServer();

  // Each takes a socket that is listening.
  void ServeUnix(internal::UniqueFd listener);
  void ServeTcp(internal::UniqueFd listener);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace shapecache::server
