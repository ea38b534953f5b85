#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/os/unique_fd.h"
#include "server/live_pool.h"
#include "server/metrics/traffic.h"
#include "server/pool_admin.h"
#include "server/status.h"

namespace shapecache::server {

// The PEM files for mutual TLS: all three, or none.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;

  [[nodiscard]] bool enabled() const { return !certificate.empty(); }
};

struct GrpcOptions {
  uint32_t max_connections = 256;  // Per listener.
  uint32_t max_calls = 256;        // From the request's arrival until the peer has its reply.
  bool allow_clear_by_anyone = false;
  TlsFiles tls;  // For TCP.
};

// The parts of the daemon that calls use.
struct Backend {
  LivePool& pool;
  PoolAdmin& admin;
  const Status& status;
  Traffic& traffic;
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
  GrpcServer(const Backend& backend, GrpcOptions options);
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
