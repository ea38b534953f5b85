#pragma once

#include <memory>

#include "server/host/tcp_address.h"
#include "server/live_pool.h"
#include "server/metrics/traffic.h"
#include "server/status.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace shapecache::server {

// Serves /metrics, /healthz and /readyz on threads of its own. Each scrape reads the pool afresh.
class MetricsServer {
 public:
  static constexpr int kWorkerThreads = 8;
  static constexpr int kThreads = kWorkerThreads + 1;  // One accepts.

  // Logs the URL. Throws Error if it cannot listen.
  MetricsServer(const TcpAddress& address, const LivePool& pool, const Traffic& traffic,
                const Status& status);
  ~MetricsServer();

 private:
  std::shared_ptr<prometheus::Collectable> collector_;  // The exposer's pointer to it is weak.
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace shapecache::server
