#include "server/metrics/traffic.h"

namespace shapecache::server {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

void Add(MetricFamily& family, ClientMetric metric, std::vector<ClientMetric::Label> labels) {
  metric.label = std::move(labels);
  family.metric.push_back(std::move(metric));
}

}  // namespace

void Traffic::CountRequest(Transport transport, std::string_view method,
                           std::optional<ErrorCode> error, std::chrono::nanoseconds took) {
  const std::lock_guard lock(mutex_);
  Method& metrics = methods_[{transport, std::string(method)}];
  metrics.outcomes.at(error ? static_cast<size_t>(*error) : 0).Increment();
  metrics.seconds.Observe(std::chrono::duration<double>(took).count());
}

void Traffic::CountRefusal(Refusal refusal) {
  refusals_.at(static_cast<size_t>(refusal)).Increment();
}

void Traffic::CountGrpcRefusal() { refusals_.back().Increment(); }

std::vector<MetricFamily> Traffic::Collect() const {
  MetricFamily requests{"shapecache_requests_total", "Requests that reached the daemon.",
                        MetricType::Counter};
  MetricFamily durations{"shapecache_request_duration_seconds",
                         "Time that the daemon worked on a request.", MetricType::Histogram};
  MetricFamily refusals{"shapecache_refused_clients_total", "Connections turned away.",
                        MetricType::Counter};
  for (size_t i = 0; i < kRefusals.size(); ++i) {
    Add(refusals, refusals_[i].Collect(), {{"reason", kRefusals[i]}});
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [key, metrics] : methods_) {
    const ClientMetric::Label transport{"transport",
                                        key.first == Transport::kLocal ? "local" : "grpc"};
    const ClientMetric::Label method{"method", key.second};
    for (size_t i = 0; i < kOutcomes.size(); ++i) {
      Add(requests, metrics.outcomes[i].Collect(), {transport, method, {"code", kOutcomes[i]}});
    }
    Add(durations, metrics.seconds.Collect(), {transport, method});
  }
  return {std::move(requests), std::move(durations), std::move(refusals)};
}

}  // namespace shapecache::server
