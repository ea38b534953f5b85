#include "server/metrics/metrics_server.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include <prometheus/metric_family.h>
#include <prometheus/summary.h>
#include <prometheus/text_serializer.h>

#include "core/stats/fields.h"
#include "server/host/process_usage.h"
#include "server/host/runtime_directory.h"
#include "server/log.h"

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

// Answers /metrics.
class Scraper {
 public:
  Scraper(const LivePool& pool, const Traffic& traffic) : pool_(pool), traffic_(traffic) {}

  HttpReply Scrape() {
    const auto started = std::chrono::steady_clock::now();
    std::string text = prometheus::TextSerializer().Serialize(Collect());
    const std::chrono::duration<double, std::micro> took =
        std::chrono::steady_clock::now() - started;
    microseconds_.Observe(took.count());
    bytes_ += text.size();
    ++scrapes_;
    return {.body = std::move(text)};
  }

 private:
  [[nodiscard]] Families Collect() const {
    internal::PoolStats stats;
    pool_.Use([&](const internal::Pool& pool) { stats = pool.Stats(); });
    Families families = CacheFamilies(stats);
    std::ranges::move(PoolFamilies(stats), std::back_inserter(families));
    std::ranges::move(ProcessFamilies(stats), std::back_inserter(families));
    std::ranges::move(traffic_.Collect(), std::back_inserter(families));
    std::ranges::move(ScrapeFamilies(), std::back_inserter(families));
    families.push_back({"shapecache_build_info",
                        "The daemon's version.",
                        kGauge,
                        {Sample(1, {{"version", SHAPECACHE_VERSION}})}});
    return families;
  }

  // The names are those that prometheus-cpp's own server exports.
  [[nodiscard]] Families ScrapeFamilies() const {
    return {
        {"exposer_scrapes_total", "Earlier scrapes.", kCounter, {Sample(scrapes_)}},
        {"exposer_transferred_bytes_total", "Size of earlier scrapes.", kCounter, {Sample(bytes_)}},
        {"exposer_request_latencies",
         "Microseconds that earlier scrapes took.",
         prometheus::MetricType::Summary,
         {microseconds_.Collect()}},
    };
  }

  const LivePool& pool_;
  const Traffic& traffic_;
  uint64_t scrapes_ = 0;
  uint64_t bytes_ = 0;
  prometheus::Summary microseconds_{{{0.5, 0.05}, {0.9, 0.01}, {0.99, 0.001}}};
};

}  // namespace

std::unique_ptr<HttpServer> ServeMetrics(const TcpAddress& address, const LivePool& pool,
                                         const Traffic& traffic, const Status& status) {
  internal::UniqueFd socket = address.Bind("--metrics-listen");
  const std::string bound = TcpAddress::BoundTo(socket.get()).ToString();
  const auto scrape = [scraper = std::make_shared<Scraper>(pool, traffic)] {
    return scraper->Scrape();
  };
  const auto health = [] { return HttpReply{.status = 200}; };
  const auto readiness = [&status] { return HttpReply{.status = status.serving ? 200U : 503U}; };
  const HttpRoute metrics{.answer = scrape, .may_block = true};
  HttpServer::Routes routes = {{"/metrics", metrics},
                               {"/metrics/", metrics},
                               {"/healthz", {health}},
                               {"/readyz", {readiness}}};
  auto server = std::make_unique<HttpServer>(Listen(std::move(socket), bound), std::move(routes));
  Log(Severity::kInfo, "serving metrics on http://" + bound + "/metrics");
  return server;
}

}  // namespace shapecache::server
