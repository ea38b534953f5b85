#pragma once

#include <memory>

#include "server/host/tcp_address.h"
#include "server/live_pool.h"
#include "server/metrics/http_server.h"
#include "server/metrics/traffic.h"
#include "server/status.h"

namespace shapecache::server {

// Serves /metrics, /healthz and /readyz until the result is destroyed, and logs the URL. Each
// scrape reads the pool afresh. Throws Error if it cannot listen on `address`.
std::unique_ptr<HttpServer> ServeMetrics(const TcpAddress& address, const LivePool& pool,
                                         const Traffic& traffic, const Status& status);

}  // namespace shapecache::server
