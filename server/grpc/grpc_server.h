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
  uint32_t max_connections = 256;  // For each listener.
  uint32_t max_calls = 256;        // A call counts until the peer has received its reply.
  bool allow_clear_by_anyone = false;
  TlsFiles tls;  // They apply to the TCP listener only.
};

// The parts of the daemon that calls use.
struct Backend {
  LivePool& pool;
  PoolAdmin& admin;
  const Status& status;
  Traffic& traffic;
};

// Serves shapecache.v1.ShapeCache, health and reflection, on a bounded number of threads. Only a
// reflection call occupies a thread while it waits for its peer.
class GrpcServer {
 public:
  // How many threads the server has when it is idle and under load, gRPC's own included.
  struct Threads {
    int idle;
    int busy;
  };
  static Threads ThreadsNeeded(int listeners);

  // Throws Error if the TLS files are unusable.
  GrpcServer(const Backend& backend, GrpcOptions options);
  // Gives the calls in progress a second to end, and then breaks their connections.
  ~GrpcServer();

  // Makes a health check of this server, and throws Error unless it is answered. Connections reach
  // gRPC through an experimental API, which drops them silently if it does not work. `listener` is
  // the socket that ServeUnix will get, and need not listen yet.
  void RequireAnAnswer(int listener);

  // Each starts to accept connections on a socket that is listening.
  void ServeUnix(internal::UniqueFd listener);
  void ServeTcp(internal::UniqueFd listener);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace shapecache::server
