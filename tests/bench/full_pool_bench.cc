// Misses in a pool that is full. Each benchmark fills a pool once, and keeps it for its
// repetitions.
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tests/bench/workloads.h"
#include "tests/support/test_daemon.h"

namespace shapecache::bench {
namespace {

using test::operator""_KiB;
using test::operator""_MiB;

constexpr int64_t kShapeBytes = 96;
constexpr int64_t kBatch = 1000;

// The shape of a pack along {1} whose table has that size, and which no other pack can share.
Shape FreshRows(uint64_t table_bytes) {
  static int64_t made = 0;
  return Shape::Dense(DType::kInt8, {static_cast<int64_t>(table_bytes / 8), 2 + ++made});
}

std::vector<ShapeRef> FreshBatch(const Client& client) {
  std::vector<Shape> shapes;
  while (shapes.size() < kBatch) shapes.push_back(FreshShape());
  return client.GetOrCreateBatch(std::vector<RawWords>(shapes.begin(), shapes.end()));
}

// A process with `count` clients that do nothing, of which `once_busy` have held 60,000 handles.
test::Process IdleClients(const test::TestDaemon& daemon, int count, int once_busy) {
  return test::Process::Fork([&] {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    std::vector<Client> clients;
    for (int i = 0; i < count; ++i) {
      const Client& client = clients.emplace_back(daemon.Connect());
      std::vector<ShapeRef> handles(i < once_busy ? 60'000 : 1);
      for (ShapeRef& handle : handles) handle = client.GetOrCreate(test::NumberedShape(0));
    }
    return pause();
  });
}

// A pool that shapes have filled, of which one in 100 is held.
struct FullPool {
  FullPool(uint64_t limit, int idle_clients, int once_busy)
      : daemon({.memory_limit = limit, .flags = {"--max-handles=1000000"}}),
        idle(IdleClients(daemon, idle_clients, once_busy)) {
    if (!test::Eventually([&] { return std::cmp_greater(client.Stats().clients, idle_clients); })) {
      throw std::runtime_error("the idle clients did not attach");
    }
    for (uint64_t bytes = 0; bytes < limit; bytes += kBatch * kShapeBytes) {
      const std::vector<ShapeRef> batch = FreshBatch(client);
      for (size_t i = 0; i < batch.size(); i += 100) held.push_back(batch[i]);
    }
  }

  static FullPool& For(const benchmark::State& state) {
    static std::map<std::array<int64_t, 3>, std::unique_ptr<FullPool>> pools;
    std::unique_ptr<FullPool>& pool = pools[{state.range(0), state.range(1), state.range(2)}];
    if (!pool) {
      pool = std::make_unique<FullPool>(state.range(0) * 1_MiB, state.range(1), state.range(2));
    }
    return *pool;
  }

  test::TestDaemon daemon;
  test::Process idle;
  Client client = daemon.Connect();
  std::vector<ShapeRef> held;
};

// Misses that each need eviction: for tables of `table_bytes`, or for shapes if that is 0.
void EvictingMisses(benchmark::State& state, uint64_t table_bytes) {
  FullPool& pool = FullPool::For(state);
  const auto miss = [&] {
    if (table_bytes == 0) return void(pool.client.GetOrCreate(FreshShape()));
    pool.client.GetOrCreateTad(FreshRows(table_bytes), {1});
  };
  const auto evicted_bytes = [&] {
    const Stats stats = pool.client.Stats();
    return stats.shapes.evictions * kShapeBytes + stats.tads.evictions * table_bytes;
  };
  while (table_bytes != 0 && pool.client.Stats().tads.evictions == 0) {
    for (int i = 0; i < 100; ++i) miss();
  }
  const uint64_t before = evicted_bytes();
  Latencies misses;
  for (auto _ : state) misses.Time(miss);
  misses.Report(state);
  state.counters["evicted_bytes"] = static_cast<double>(evicted_bytes() - before);
  state.counters["added_bytes"] =
      static_cast<double>(state.iterations() * (table_bytes + kShapeBytes));
}

// The arguments are the limit in MiB, the idle clients, and how many of those were once busy.
void AllPools(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({64, 1, 0})->Args({1024, 1, 0})->Args({256, 1, 0});
  benchmark->Args({256, 1000, 0})->Args({256, 1000, 50})->UseRealTime();
}
BENCHMARK_CAPTURE(EvictingMisses, shape, 0)
    ->Name("evicting/shape")
    ->Apply(AllPools)
    ->Iterations(20'000);
BENCHMARK_CAPTURE(EvictingMisses, table, 32_KiB)
    ->Name("evicting/table")
    ->Apply(AllPools)
    ->Iterations(4000);

// Shape misses in a full pool of the default size, beside a worker that asks for tables of a
// million offsets as fast as it can. The control only keeps a core busy, which shows the
// scheduler's part.
void MissesBeside(benchmark::State& state, bool tables) {
  test::TestDaemon daemon;
  daemon.Flood(200_MiB);
  const Client client = daemon.Connect();
  const test::Process other = test::Process::Fork([&]() -> int {
    for (const Client own = daemon.Connect();; benchmark::ClobberMemory()) {
      if (tables) own.GetOrCreateTad(FreshRows(8'000'000), {1});
    }
  });
  if (!test::Eventually([&] { return client.Stats().clients == 2; }) ||
      client.Stats().shapes.evictions == 0) {
    return state.SkipWithError("the other worker did not attach, or the pool is not full");
  }
  Latencies misses;
  for (auto _ : state) misses.Time([&] { client.GetOrCreate(FreshShape()); });
  misses.Report(state);
}
BENCHMARK_CAPTURE(MissesBeside, tables, true)
    ->Name("beside_tables")
    ->Iterations(20'000)
    ->Repetitions(3);
BENCHMARK_CAPTURE(MissesBeside, control, false)
    ->Name("beside_busy")
    ->Iterations(20'000)
    ->Repetitions(3);

// Misses that are refused, and get a private copy, because workers hold the whole pool.
void MissesInAHeldPool(benchmark::State& state) {
  const test::TestDaemon daemon({.flags = {"--max-handles=1000000"}});
  std::vector<std::vector<ShapeRef>> held;
  try {
    for (Client holder = daemon.Connect();; held.push_back(FreshBatch(holder))) {
      if (held.size() % 900 == 0) holder = daemon.Connect();
    }
  } catch (const Error&) {
    held.emplace_back();  // The batch that was refused is not held.
  }
  const Client client = daemon.Connect({.deadline = std::chrono::minutes(1)});
  std::vector<ShapeRef> rest;
  while (rest.emplace_back(client.GetOrCreate(FreshShape())).is_shared()) {
  }
  for (auto _ : state) {
    if (client.GetOrCreate(FreshShape()).is_shared()) return state.SkipWithError("there was room");
  }
}
BENCHMARK(MissesInAHeldPool)
    ->Name("miss/all_held")
    ->Iterations(100'000)
    ->Repetitions(1)
    ->UseRealTime();

}  // namespace
}  // namespace shapecache::bench
