// /metrics, against the other ways to count.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/integration/server/rpc.h"

namespace shapecache::test {
namespace {

using Samples = std::map<std::string, double>;

void ExpectAgreement(const Samples& samples, const std::string& cache, const v1::CacheStats& rpc,
                     const CacheStats& worker) {
  SCOPED_TRACE(cache);
  const auto sample = [&](const std::string& name) {
    return static_cast<uint64_t>(samples.at("shapecache_" + name + "{cache=\"" + cache + "\"}"));
  };
  EXPECT_EQ(worker, (CacheStats{sample("entries"), sample("bytes"), sample("peak_entries"),
                                sample("peak_bytes"), sample("hits_total"), sample("misses_total"),
                                sample("evictions_total")}));
  EXPECT_EQ(worker, (CacheStats{rpc.entries(), rpc.bytes(), rpc.peak_entries(), rpc.peak_bytes(),
                                rpc.hits(), rpc.misses(), rpc.evictions()}));
}

TEST(Metrics, AgreeWithStatsAndWithThePool) {
  TestDaemon daemon({.memory_limit = 1_MiB, .metrics_listen = "127.0.0.1:0"});
  const Rpc rpc(daemon);
  rpc.GetNumbered(0, 20'000);
  const Client worker = daemon.Connect();
  const TadRef held = worker.GetOrCreateTad(Floats({1000, 7}), {1});
  for (int i = 0; i < 5; ++i) worker.GetOrCreateTad(Floats({1000, 7}), {1});

  const Samples samples = Scrape(daemon);
  const v1::StatsResponse stats = rpc.Stats();

  ExpectAgreement(samples, "shape", stats.shapes(), worker.Stats().shapes);
  ExpectAgreement(samples, "tad", stats.tads(), worker.Stats().tads);
  EXPECT_GT(stats.shapes().evictions(), 0);
  EXPECT_EQ(stats.tads().hits(), 5);
  EXPECT_GE(stats.memory().held_bytes(), 8000);
  EXPECT_EQ(samples.at("shapecache_held_bytes"), stats.memory().held_bytes());
  EXPECT_EQ(samples.at("shapecache_memory_used_bytes"), stats.memory().used_bytes());
  EXPECT_EQ(samples.at("shapecache_memory_limit_bytes"), 1_MiB);
  EXPECT_EQ(samples.at("shapecache_clients"), 1);
  EXPECT_EQ(samples.at("shapecache_build_info{version=\"" + stats.version() + "\"}"), 1);

  const std::vector<v1::Entry> entries = rpc.ListAll();
  uint64_t bytes = 0;
  for (const v1::Entry& entry : entries) bytes += entry.bytes();
  EXPECT_EQ(entries.size(), stats.shapes().entries() + stats.tads().entries());
  EXPECT_EQ(bytes, stats.shapes().bytes() + stats.tads().bytes());
}

TEST(Metrics, CountTheHitsOfAWorkerThatHasGone) {
  const TestDaemon daemon(kWithMetrics);
  Process worker = Process::Fork([&] {
    const Client client = daemon.Connect();
    for (int i = 0; i < 1001; ++i) client.GetOrCreate(Floats({2, 3}));
    return 0;
  });
  ASSERT_EQ(worker.Wait(), 0);
  ASSERT_TRUE(Eventually([&] { return Scrape(daemon).at("shapecache_clients") == 0; }));

  EXPECT_EQ(Scrape(daemon).at(R"(shapecache_hits_total{cache="shape"})"), 1000);
  EXPECT_EQ(Scrape(daemon).at(R"(shapecache_misses_total{cache="shape"})"), 1);
}

TEST(Metrics, CountRequestsByTransportMethodAndOutcome) {
  const TestDaemon daemon(kWithMetrics);
  const Rpc rpc(daemon);
  rpc.Get(Floats({1}));
  rpc.Get(Floats({2}));
  StatusOf([&] { rpc.Call(&Stub::GetOrCreate); });
  daemon.Connect().GetOrCreate(Floats({3}));

  const Samples samples = Scrape(daemon);

  const std::string labels = R"({transport="grpc",method="GetOrCreate")";
  const std::string duration = "shapecache_request_duration_seconds";
  EXPECT_EQ(samples.at("shapecache_requests_total" + labels + R"(,code="ok"})"), 2);
  EXPECT_EQ(samples.at("shapecache_requests_total" + labels + R"(,code="invalid_argument"})"), 1);
  EXPECT_EQ(samples.at(duration + "_count" + labels + "}"), 3);
  EXPECT_EQ(samples.at(duration + "_bucket" + labels + R"(,le="+Inf"})"), 3);
  EXPECT_GT(samples.at(duration + "_sum" + labels + "}"), 0);
  EXPECT_THAT(samples, testing::Contains(testing::Pair(
                           testing::StartsWith(R"(shapecache_requests_total{transport="local")"),
                           testing::Gt(0))));
}

TEST(Metrics, CountFallbacksAndRefusalsByReason) {
  const TestDaemon daemon({.memory_limit = 1_MiB,
                           .metrics_listen = "127.0.0.1:0",
                           .flags = {"--max-clients=1", "--max-handles=1"}});
  const Client worker = daemon.Connect({.deadline = std::chrono::minutes(1)});

  EXPECT_FALSE(worker.GetOrCreateTad(Floats({1'000'000, 2}), {1}).is_shared());
  const ShapeRef only = worker.GetOrCreate(Floats({1}));
  EXPECT_FALSE(worker.GetOrCreate(Floats({2})).is_shared());
  EXPECT_THROW(static_cast<void>(daemon.Connect()), Error);

  const Samples samples = Scrape(daemon);
  EXPECT_EQ(samples.at(R"(shapecache_fallbacks_total{reason="exhausted"})"), 1);
  EXPECT_EQ(samples.at(R"(shapecache_fallbacks_total{reason="handles"})"), 1);
  EXPECT_EQ(samples.at(R"(shapecache_fallbacks_total{reason="timeout"})"), 0);
  EXPECT_GE(samples.at(R"(shapecache_refused_clients_total{reason="too_many_clients"})"), 1);
  EXPECT_EQ(samples.at(R"(shapecache_refused_clients_total{reason="bad_hello"})"), 0);
  EXPECT_EQ(Rpc(daemon).Stats().fallbacks().exhausted(), 1);
}

TEST(Metrics, CountEarlierScrapes) {
  const TestDaemon daemon(kWithMetrics);
  const size_t first = ScrapeText(daemon).size();

  const Samples samples = Scrape(daemon);

  EXPECT_EQ(samples.at("exposer_scrapes_total"), 1);
  EXPECT_EQ(samples.at("exposer_transferred_bytes_total"), first);
  EXPECT_EQ(samples.at("exposer_request_latencies_count"), 1);
}

TEST(Metrics, HeadGetsNoBody) {
  const TestDaemon daemon(kWithMetrics);
  const internal::UniqueFd peer = ConnectLoopback(MetricsPort(daemon.log()));

  Send(peer, "HEAD /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n");

  EXPECT_THAT(ReadToEnd(peer),
              testing::AllOf(testing::StartsWith("HTTP/1.1 200"), testing::EndsWith("\r\n\r\n")));
}

TEST(Metrics, AreServedAfterSilentAndBadPeersAreDropped) {
  const TestDaemon daemon(kWithMetrics);
  const int port = MetricsPort(daemon.log());
  const internal::UniqueFd bad = ConnectLoopback(port);
  Send(bad, "nonsense\r\n\r\n");
  EXPECT_THAT(ReadToEnd(bad), testing::StartsWith("HTTP/1.1 400"));
  Send(ConnectLoopback(port), "GET /metrics HTTP/1.1\r\n\r\n");  // It reads no reply.
  std::vector<internal::UniqueFd> silent(20);                    // More than are served at once.
  for (internal::UniqueFd& peer : silent) peer = ConnectLoopback(port);

  EXPECT_EQ(Scrape(daemon).at("shapecache_clients"), 0);
  EXPECT_EQ(ReadToEnd(silent.front()), "");
}

TEST(Metrics, SatisfyPromtool) {
  if (!Installed("promtool")) GTEST_SKIP() << "promtool is not on PATH (Debian: prometheus)";
  const TestDaemon daemon(kWithMetrics);
  Rpc(daemon).Get(Floats({1}));
  daemon.Connect().GetOrCreate(Floats({2}));

  const Finished check = RunProgram({"promtool", "check", "metrics"}, {}, ScrapeText(daemon));

  EXPECT_EQ(check.status, 0) << check.out << check.err;
}

}  // namespace
}  // namespace shapecache::test
