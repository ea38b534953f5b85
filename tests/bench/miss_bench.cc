// Misses, beside the socket that carries them and beside Redis; and what they cost at a cold start
// and under eviction.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include <hiredis/hiredis.h>

#include "core/os/unique_fd.h"
#include "tests/bench/peers.h"
#include "tests/bench/workloads.h"
#include "tests/support/test_daemon.h"

namespace shapecache::bench {
namespace {

using test::operator""_MiB;

void Miss(benchmark::State& state) {
  const test::TestDaemon daemon;
  const Client client = daemon.Connect();
  for (auto _ : state) client.GetOrCreate(FreshShape());
}
BENCHMARK(Miss)->Name("miss/shapecache")->UseRealTime();

// Blocking reads and writes of a miss's sizes, with a process that does nothing else.
void BareSocket(benchmark::State& state) {
  constexpr ssize_t kRequestBytes = 104;
  constexpr ssize_t kReplyBytes = 32;
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  const internal::UniqueFd near(ends[0]);
  const internal::UniqueFd far(ends[1]);
  std::array<char, kRequestBytes> buffer{};
  const test::Process echo = test::Process::Fork([&] {
    while (read(far.get(), buffer.data(), kRequestBytes) > 0 &&
           write(far.get(), buffer.data(), kReplyBytes) > 0) {
    }
    return 0;
  });
  for (auto _ : state) {
    if (write(near.get(), buffer.data(), kRequestBytes) != kRequestBytes ||
        read(near.get(), buffer.data(), kReplyBytes) != kReplyBytes) {
      state.SkipWithError("the echo failed");
    }
  }
}
BENCHMARK(BareSocket)->Name("miss/socket")->UseRealTime();

void RedisSetNx(benchmark::State& state) {
  const test::TempDir dir;
  const std::string path = dir.path() + "/redis.sock";
  test::Process server = test::Process::Spawn(
      {"redis-server", "--port", "0", "--unixsocket", path, "--save", "", "--dir", dir.path()},
      dir.path() + "/log");
  std::unique_ptr<redisContext, decltype(&redisFree)> redis(nullptr, redisFree);
  const bool settled = test::Eventually([&] {
    redis.reset(redisConnectUnix(path.c_str()));
    return redis->err == 0 || !server.running();
  });
  if (!settled || redis->err != 0) return state.SkipWithError("redis-server did not start");
  for (auto _ : state) {
    const Shape shape = FreshShape();
    freeReplyObject(
        redisCommand(redis.get(), "SET %b 1 NX", shape.words().data(), shape.words().size_bytes()));
  }
}
BENCHMARK(RedisSetNx)->Name("miss/redis")->UseRealTime();

void BatchOfMisses(benchmark::State& state) {
  constexpr int kBatch = 1000;
  const test::TestDaemon daemon;
  const Client client = daemon.Connect();
  std::vector<Shape> shapes(kBatch, FreshShape());
  const std::vector<RawWords> batch(shapes.begin(), shapes.end());
  while (state.KeepRunningBatch(kBatch)) {
    for (Shape& shape : shapes) shape = FreshShape();
    client.GetOrCreateBatch(batch);
  }
}
BENCHMARK(BatchOfMisses)->Name("miss/batch")->UseRealTime();

// The first request for every shape of the traces, per shape.
void ColdPool(benchmark::State& state) {
  const text::Trace& trace = TraceShapes();
  const test::TestDaemon daemon;
  while (state.KeepRunningBatch(std::ssize(trace.keys))) {
    const Client client = daemon.Connect();
    for (const text::Request& key : trace.keys) client.GetOrCreate(key.shape());
  }
}
BENCHMARK(ColdPool)->Name("cold_start/shapecache")->Iterations(1)->UseRealTime();

void ColdMap(benchmark::State& state) {
  const text::Trace& trace = TraceShapes();
  AbslMap map;
  while (state.KeepRunningBatch(std::ssize(trace.keys))) {
    for (const text::Request& key : trace.keys) map.GetOrCreate(key.words);
  }
}
BENCHMARK(ColdMap)->Name("cold_start/absl")->Iterations(1)->UseRealTime();

// A full pool, in which every miss must be paid for by eviction, with hits in between.
void UnderEviction(benchmark::State& state) {
  constexpr int kHitsPerMiss = 8;
  test::TestDaemon daemon({.memory_limit = 16_MiB});
  const Client client = daemon.Connect();
  const text::Trace& trace = TraceShapes();
  daemon.Churn(16_MiB);
  for (const uint32_t index : trace.order) client.GetOrCreate(trace.keys[index].shape());

  Latencies hits;
  Latencies misses;
  size_t position = 0;
  for (auto _ : state) {
    const Shape fresh = FreshShape();
    misses.Time([&] { client.GetOrCreate(fresh); });
    for (int i = 0; i < kHitsPerMiss; ++i) {
      const text::Request& key = trace.keys[trace.order[position++ % trace.order.size()]];
      hits.Time([&] { client.GetOrCreate(key.shape()); });
    }
  }
  hits.Report(state, "hit_");
  misses.Report(state, "miss_");
}
BENCHMARK(UnderEviction)->Name("under_eviction/shapecache")->Iterations(50'000)->UseRealTime();

// Misses in a pool of a million shapes: first for as long as `shapecache export` takes to list it,
// then as many again with the daemon left alone.
void WhileListing(benchmark::State& state) {
  test::TestDaemon daemon;
  daemon.Churn(80'000'000);
  const Client client = daemon.Connect();
  Latencies busy;
  Latencies idle;
  for (auto _ : state) {
    test::Process lister = test::Process::Spawn(
        {test::ProgramPath("shapecache"), "export", "--runtime-dir=" + daemon.runtime_dir()},
        "/dev/null");
    int64_t misses = 0;
    for (; lister.running(); ++misses) busy.Time([&] { client.GetOrCreate(FreshShape()); });
    for (; misses > 0; --misses) idle.Time([&] { client.GetOrCreate(FreshShape()); });
    if (lister.Wait() != 0) return state.SkipWithError("the export failed");
  }
  busy.Report(state, "busy_");
  idle.Report(state, "idle_");
}
BENCHMARK(WhileListing)->Name("listing/shapecache")->Iterations(1)->Repetitions(3);

}  // namespace
}  // namespace shapecache::bench
