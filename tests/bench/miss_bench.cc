// Misses, beside the socket that carries them and beside Redis; and what they cost at a cold start
// and under eviction.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <hiredis/hiredis.h>

#include "client/lib/spinner.h"
#include "core/os/unique_fd.h"
#include "shapecache.h"
#include "tests/bench/hits.h"
#include "tests/bench/peers.h"
#include "tests/bench/workloads.h"
#include "tests/support/test_daemon.h"

namespace shapecache::bench {
namespace {

using std::chrono_literals::operator""ms;
using test::operator""_MiB;

// As many processes as there are cores, which do nothing but use them.
std::vector<test::Process> BusyCores(bool wanted) {
  std::vector<test::Process> processes(wanted ? std::thread::hardware_concurrency() : 0);
  for (test::Process& process : processes) {
    process = test::Process::Fork([]() -> int {
      for (uint64_t count = 0;; benchmark::DoNotOptimize(++count)) {
      }
    });
  }
  return processes;
}

void Miss(benchmark::State& state, bool busy) {
  const test::TestDaemon daemon;
  const Client client = daemon.Connect();
  const std::vector<test::Process> load = BusyCores(busy);
  for (auto _ : state) client.GetOrCreate(FreshShape());
}
BENCHMARK_CAPTURE(Miss, idle, false)->Name("miss/shapecache")->UseRealTime();
BENCHMARK_CAPTURE(Miss, busy, true)->Name("busy_miss/shapecache")->UseRealTime();

// Writes and reads of a miss's sizes, with a process that does nothing else. The reader spins as
// the library does.
void BareSocket(benchmark::State& state, bool busy) {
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
  const std::vector<test::Process> load = BusyCores(busy);
  internal::Spinner spinner;
  for (auto _ : state) {
    const bool sent = write(near.get(), buffer.data(), kRequestBytes) == kRequestBytes;
    pollfd reply{.fd = near.get(), .events = POLLIN};
    spinner.Poll(reply);
    if (!sent || read(near.get(), buffer.data(), kReplyBytes) != kReplyBytes) {
      state.SkipWithError("the echo failed");
    }
  }
}
BENCHMARK_CAPTURE(BareSocket, idle, false)->Name("miss/socket")->UseRealTime();
BENCHMARK_CAPTURE(BareSocket, busy, true)->Name("busy_miss/socket")->UseRealTime();

// Times a first request in each iteration, after `pause`.
template <typename Request, typename Ask>
void TimeFirstRequests(benchmark::State& state, std::chrono::milliseconds pause, Ask ask) {
  std::vector<Request> requests;
  while (std::ssize(requests) < state.max_iterations) requests.emplace_back(FreshShape());
  auto next = requests.begin();
  if (pause.count() == 0) {
    for (auto _ : state) ask(*next++);
    return;
  }
  Latencies latencies;
  for (auto _ : state) {
    // It stays on its core, as a worker that computes would.
    for (const auto end = std::chrono::steady_clock::now() + pause;
         std::chrono::steady_clock::now() < end;) {
    }
    latencies.Time([&] { ask(*next++); });
  }
  latencies.Report(state);
}

void AsyncMiss(benchmark::State& state, std::chrono::milliseconds pause) {
  const test::TestDaemon daemon;
  const Client client = daemon.Connect({.async_misses = true});
  TimeFirstRequests<Shape>(state, pause, [&](const Shape& shape) { client.GetOrCreate(shape); });
  if (!test::Eventually(
          [&] { return std::cmp_equal(client.Stats().shapes.entries, state.max_iterations); })) {
    state.SkipWithError("some keys did not reach the daemon");
  }
}

void InsertOfLibNd4j(benchmark::State& state, std::chrono::milliseconds pause) {
  const LibNd4j* library = RealLibNd4j(state);
  TimeFirstRequests<LibNd4j::Request>(state, pause, [&](const LibNd4j::Request& request) {
    benchmark::DoNotOptimize(library->ShapeInfo(request));
  });
}

// Few enough that all fit the miss queue.
BENCHMARK_CAPTURE(AsyncMiss, run, 0ms)
    ->Name("async_miss/shapecache")
    ->Iterations(10'000)
    ->UseRealTime();
BENCHMARK_CAPTURE(InsertOfLibNd4j, run, 0ms)
    ->Name("async_miss/libnd4j")
    ->Iterations(10'000)
    ->UseRealTime();
// The daemon has stopped reading the queue by then, and must be woken.
BENCHMARK_CAPTURE(AsyncMiss, spaced, 3ms)->Name("spaced_miss/shapecache")->Iterations(100);
BENCHMARK_CAPTURE(InsertOfLibNd4j, spaced, 3ms)->Name("spaced_miss/libnd4j")->Iterations(100);

// What the ND4J agent would gain from asynchronous misses: its requests, from an empty pool on.
void ColdDl4j(benchmark::State& state, bool async_misses) {
  const text::Trace& trace = Dl4jTads();
  const test::TestDaemon daemon;
  const Client client = daemon.Connect({.async_misses = async_misses});
  while (state.KeepRunningBatch(std::ssize(trace.order))) {
    for (const uint32_t index : trace.order) HitTad(client, trace.keys[index]);
  }
}
BENCHMARK_CAPTURE(ColdDl4j, waiting, false)
    ->Name("cold_dl4j/waiting")
    ->Iterations(1)
    ->UseRealTime();
BENCHMARK_CAPTURE(ColdDl4j, async, true)->Name("cold_dl4j/async")->Iterations(1)->UseRealTime();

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
  internal::Spinner spinner;
  for (auto _ : state) {
    const Shape shape = FreshShape();
    redisAppendCommand(redis.get(), "SET %b 1 NX", shape.words().data(),
                       shape.words().size_bytes());
    redisBufferWrite(redis.get(), nullptr);
    pollfd ready{.fd = redis->fd, .events = POLLIN};
    spinner.Poll(ready);
    void* reply = nullptr;
    if (redisGetReply(redis.get(), &reply) != REDIS_OK) state.SkipWithError("Redis failed");
    freeReplyObject(reply);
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

// Through the C API, whose handles are each an allocation.
void MissesFromC(benchmark::State& state, bool batched) {
  constexpr size_t kBatch = 1000;
  const test::TestDaemon daemon;
  const std::string directory = daemon.runtime_dir();
  const shapecache_options options = {
      .size = sizeof options, .runtime_dir = directory.c_str(), .strict = 1};
  shapecache_client* client = nullptr;
  bool failed = shapecache_connect(&options, &client, nullptr) != SHAPECACHE_OK;
  std::vector<Shape> shapes(kBatch, FreshShape());
  std::vector<shapecache_request> requests(kBatch);
  while (!failed && state.KeepRunningBatch(kBatch)) {
    std::array<shapecache_shape*, kBatch> handles{};
    for (size_t i = 0; i < kBatch; ++i) {
      shapes[i] = FreshShape();
      const auto [words, length] =
          requests[i] = {shapes[i].words().data(), shapes[i].words().size()};
      failed |= !batched && shapecache_get_or_create(client, words, length, &handles[i], nullptr) !=
                                SHAPECACHE_OK;
    }
    failed |= batched && shapecache_get_or_create_batch(client, requests.data(), kBatch,
                                                        handles.data(), nullptr) != SHAPECACHE_OK;
    for (shapecache_shape* handle : handles) shapecache_shape_release(handle);
  }
  shapecache_disconnect(client);
  if (failed) state.SkipWithError("a call failed");
}
BENCHMARK_CAPTURE(MissesFromC, batch, true)->Name("c_miss/batch")->UseRealTime();
BENCHMARK_CAPTURE(MissesFromC, single, false)->Name("c_miss/single")->UseRealTime();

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

// A full pool of the default size, in which every miss must be paid for by eviction, with hits in
// between.
void UnderEviction(benchmark::State& state) {
  constexpr int kHitsPerMiss = 8;
  test::TestDaemon daemon;
  const Client client = daemon.Connect();
  const text::Trace& trace = TraceShapes();
  daemon.Flood(200_MiB);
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
  if (client.Stats().shapes.evictions == 0) return state.SkipWithError("the pool is not full");
  hits.Report(state, "hit_");
  misses.Report(state, "miss_");
}
BENCHMARK(UnderEviction)->Name("under_eviction/shapecache")->Iterations(50'000)->Repetitions(3);

// Misses in a pool of a million shapes: first for as long as `shapecache export` takes to list it,
// then as many again with the daemon left alone.
void WhileListing(benchmark::State& state) {
  test::TestDaemon daemon;
  daemon.Flood(80'000'000);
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
