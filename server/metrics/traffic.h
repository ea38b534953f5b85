#pragma once

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>

#include "server/local/local_server.h"
#include "shapecache/error.h"

namespace shapecache::server {

enum class Transport { kLocal, kGrpc };

// Counts and times requests, and counts refused connections.
//
// Thread-safe. It keeps its own map of metrics, since a prometheus::Family would build and hash a
// set of labels for each request.
class Traffic {
 public:
  void CountRequest(Transport transport, std::string_view method, std::optional<ErrorCode> error,
                    std::chrono::nanoseconds took);
  void CountRefusal(Refusal refusal);
  void CountGrpcRefusal();

  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const;

 private:
  // The values of the labels. kOutcomes has success, and then each ErrorCode in order. kRefusals
  // has each Refusal in order, and then the cap on gRPC connections.
  static constexpr std::array kOutcomes = {"ok",        "invalid_argument", "unavailable",
                                           "exhausted", "incompatible",     "permission_denied"};
  static constexpr std::array kRefusals = {"too_many_clients", "incompatible", "bad_hello",
                                           "silent", "too_many_grpc_connections"};

  struct Method {
    std::array<prometheus::Counter, kOutcomes.size()> outcomes;
    prometheus::Histogram seconds{prometheus::Histogram::BucketBoundaries{
        1e-6, 2.5e-6, 5e-6, 1e-5, 2.5e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10}};
  };

  mutable std::mutex mutex_;
  std::map<std::pair<Transport, std::string>, Method> methods_;  // Guarded by `mutex_`.
  std::array<prometheus::Counter, kRefusals.size()> refusals_;
};

}  // namespace shapecache::server
