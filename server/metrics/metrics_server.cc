#include "server/metrics/metrics_server.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include "core/stats/fields.h"
#include "server/host/process_usage.h"
#include "server/log.h"
#include "server/metrics/probes.h"

namespace shapecache::server {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using Families = std::vector<MetricFamily>;
using Labels = std::vector<ClientMetric::Label>;

constexpr auto kCounter = prometheus::MetricType::Counter;
constexpr auto kGauge = prometheus::MetricType::Gauge;

// A counter's or a gauge's: the family's type decides which field is read.
ClientMetric Sample(uint64_t value, Labels labels = {}) {
  const auto number = static_cast<double>(value);
  return {.label = std::move(labels), .counter = {number}, .gauge = {number}};
}

Families CacheFamilies(const Stats& stats) {
  Families families;
  for (const internal::CacheField& field : internal::kCacheFields) {
    const bool grows = field.kind == internal::CacheField::Kind::kEvents;
    families.push_back({"shapecache_" + std::string(field.name) + (grows ? "_total" : ""),
                        std::string(field.help),
                        grows ? kCounter : kGauge,
                        {Sample(stats.shapes.*field.member, {{"cache", "shape"}}),
                         Sample(stats.tads.*field.member, {{"cache", "tad"}})}});
  }
  return families;
}

Families PoolFamilies(const internal::PoolStats& stats) {
  std::vector<ClientMetric> fallbacks;
  internal::ForEachField(stats.fallbacks, [&](std::string_view reason, uint64_t count) {
    fallbacks.push_back(Sample(count, {{"reason", std::string(reason)}}));
  });
  return {
      {"shapecache_unshared_bytes",
       "What the pool's packs would take with a table each: 8 per offset of each pack.",
       kGauge,
       {Sample(stats.unshared.now)}},
      {"shapecache_memory_used_bytes",
       "Arena in use: entries, tables and their index.",
       kGauge,
       {Sample(stats.memory.used_bytes)}},
      {"shapecache_memory_limit_bytes",
       "Size of the arena.",
       kGauge,
       {Sample(stats.memory.limit_bytes)}},
      {"shapecache_memory_resident_bytes",
       "Memory that the arena has taken from the host.",
       kGauge,
       {Sample(stats.resident_bytes)}},
      {"shapecache_resizes_total",
       "Resizes and releases of the pool.",
       kCounter,
       {Sample(stats.resizes)}},
      {"shapecache_held_bytes",
       "Arena that workers' handles keep from eviction.",
       kGauge,
       {Sample(stats.memory.held_bytes)}},
      {"shapecache_old_arena_bytes",
       "Memory of earlier pools that workers keep.",
       kGauge,
       {Sample(stats.old_arena_bytes)}},
      {"shapecache_clients", "Attached workers.", kGauge, {Sample(stats.clients)}},
      {"shapecache_blocked_sweeps_total",
       "Sweeps that freed nothing because a worker was forking.",
       kCounter,
       {Sample(stats.blocked_sweeps)}},
      {"shapecache_fallbacks_total", "Requests that workers answered with a private copy.",
       kCounter, fallbacks},
  };
}

// The names are those that Prometheus sets for all client libraries.
Families ProcessFamilies(const internal::PoolStats& stats) {
  const auto seconds = [](double value) {
    return std::vector{ClientMetric{.counter = {value}, .gauge = {value}}};
  };
  const MemoryUsage memory = ReadMemoryUsage();
  return {
      {"process_cpu_seconds_total", "User and system CPU time.", kCounter, seconds(CpuSeconds())},
      {"process_start_time_seconds", "When the daemon started, in Unix time.", kGauge,
       seconds(std::chrono::duration<double>(stats.start_time.time_since_epoch()).count())},
      {"process_resident_memory_bytes",
       "Resident memory.",
       kGauge,
       {Sample(memory.resident_bytes)}},
      {"process_virtual_memory_bytes", "Address space.", kGauge, {Sample(memory.virtual_bytes)}},
      {"process_open_fds", "Open descriptors.", kGauge, {Sample(OpenDescriptors())}},
      {"process_max_fds", "The limit on those.", kGauge, {Sample(sysconf(_SC_OPEN_MAX))}},
      {"process_threads", "Threads.", kGauge, {Sample(RunningThreads())}},
  };
}

class Collector final : public prometheus::Collectable {
 public:
  Collector(const LivePool& pool, const Traffic& traffic) : pool_(pool), traffic_(traffic) {}

  // Called from C code, which no exception may cross.
  Families Collect() const override {
    try {
      internal::PoolStats stats;
      pool_.Use([&](const internal::Pool& pool) { stats = pool.Stats(); });
      Families families = CacheFamilies(stats);
      std::ranges::move(PoolFamilies(stats), std::back_inserter(families));
      std::ranges::move(ProcessFamilies(stats), std::back_inserter(families));
      std::ranges::move(traffic_.Collect(), std::back_inserter(families));
      families.push_back({"shapecache_build_info",
                          "The daemon's version.",
                          kGauge,
                          {Sample(1, {{"version", SHAPECACHE_VERSION}})}});
      return families;
    } catch (const std::exception& error) {
      Log(Severity::kError, std::string("cannot collect metrics: ") + error.what());
      return {};
    }
  }

 private:
  const LivePool& pool_;
  const Traffic& traffic_;
};

std::unique_ptr<prometheus::Exposer> Expose(const TcpAddress& address, const Status& status) {
  // The exposer does not say why it cannot listen, so try the address first.
  static_cast<void>(address.Bind("--metrics-listen"));
  try {
    // A connection occupies a thread, so a silent one is soon dropped.
    return std::make_unique<prometheus::Exposer>(
        std::vector<std::string>{"listening_ports", address.ToString(), "num_threads",
                                 std::to_string(MetricsServer::kWorkerThreads),
                                 "request_timeout_ms", "2000"},
        ProbeCallbacks(status));
  } catch (const std::exception& error) {
    const std::string cause =
        address.is_ipv6() ? "this system's civetweb, the HTTP library, was built without IPv6; "
                            "give --metrics-listen an IPv4 address, or off"
                          : error.what();
    throw Error(ErrorCode::kUnavailable,
                "cannot serve metrics on " + address.ToString() + ": " + cause);
  }
}

}  // namespace

MetricsServer::MetricsServer(const TcpAddress& address, const LivePool& pool,
                             const Traffic& traffic, const Status& status)
    : collector_(std::make_shared<Collector>(pool, traffic)), exposer_(Expose(address, status)) {
  exposer_->RegisterCollectable(collector_);
  Log(Severity::kInfo, "serving metrics on http://" + address.host() + ":" +
                           std::to_string(exposer_->GetListeningPorts().at(0)) + "/metrics");
}

MetricsServer::~MetricsServer() = default;

}  // namespace shapecache::server
