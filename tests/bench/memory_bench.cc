// Memory, and what eviction keeps. These report counters; their times mean nothing.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>
#include <string>
#include <vector>

#include "tests/bench/peers.h"
#include "tests/bench/workloads.h"
#include "tests/support/test_daemon.h"

namespace shapecache::bench {
namespace {

using test::operator""_MiB;

// A line of a file in /proc/PID, such as "VmRSS:", in bytes.
double MemoryOf(const test::Process& process, const std::string& field,
                const std::string& file = "status") {
  const std::string status = test::ReadFile("/proc/" + std::to_string(process.pid()) + "/" + file);
  return std::stod(status.substr(status.find(field) + field.size())) * 1024;
}

void MemoryPerShape(benchmark::State& state) {
  const text::Trace& trace = UniformShapes(1'000'000);
  test::TestDaemon daemon;
  const Client client = daemon.Connect();
  const double idle = MemoryOf(daemon.process(), "VmRSS:");
  for (auto _ : state) {
    std::vector<RawWords> batch;
    for (const text::Request& key : trace.keys) {
      batch.push_back(key.shape());
      if (batch.size() == 1000) client.GetOrCreateBatch(std::exchange(batch, {}));
    }
  }
  const CacheStats shapes = client.Stats().shapes;
  const auto entries = static_cast<double>(shapes.entries);
  state.counters["resident_bytes"] = (MemoryOf(daemon.process(), "VmRSS:") - idle) / entries;
  state.counters["word_bytes"] = static_cast<double>(shapes.bytes) / entries;
}
BENCHMARK(MemoryPerShape)->Name("per_shape/shapecache")->Iterations(1)->Repetitions(1);

// What `count` workers add to their own memory by running `intern`, which gets a worker's number.
// It calls its last argument while it holds all that it has asked for.
template <typename Intern>
double AddedMemory(int64_t count, Intern intern) {
  double added = 0;
  std::vector<test::Process> workers;
  for (int64_t worker = 0; worker < count; ++worker) {
    test::Process& process = workers.emplace_back(test::Process::Fork([&] {
      malloc_trim(0);  // Or it would reuse what the benchmarks have freed.
      raise(SIGSTOP);
      intern(worker, [] { raise(SIGSTOP); });
      return 0;
    }));
    const auto own_bytes = [&] {
      siginfo_t stopped{};
      waitid(P_PID, process.pid(), &stopped, WSTOPPED);
      return MemoryOf(process, "Private_Dirty:", "smaps_rollup");
    };
    added -= own_bytes();
    process.Resume();
    added += own_bytes();
  }
  return added;
}

// Four workers ask for 50,000 shapes each, which no other of them asks for.
void Disjoint(benchmark::State& state) {
  constexpr int64_t kShapes = 50'000;
  test::TestDaemon daemon;
  for (auto _ : state) {
    const double workers = AddedMemory(4, [&](int64_t worker, auto measure) {
      const Client client = daemon.Connect();
      for (int64_t number = worker * kShapes; number < (worker + 1) * kShapes; ++number) {
        client.GetOrCreate(test::NumberedShape(number));
      }
      measure();
    });
    // The workers have ended, so the whole arena is charged to the daemon.
    state.counters["shared_bytes"] = workers + MemoryOf(daemon.process(), "Pss:", "smaps_rollup");
    state.counters["private_bytes"] = AddedMemory(4, [](int64_t worker, auto measure) {
      AbslMap map;
      for (int64_t number = worker * kShapes; number < (worker + 1) * kShapes; ++number) {
        map.GetOrCreate(test::NumberedShape(number).words());
      }
      measure();
    });
  }
}
BENCHMARK(Disjoint)->Name("disjoint/shapecache")->Iterations(1)->Repetitions(1);

// Workers hold every key of the traces: on the pool, and as the library's private copies, which
// share their tables by the same rules. So the difference is what the daemon itself gains or costs.
void SharedTables(benchmark::State& state) {
  const std::array traces = {&TraceShapes(), &TraceTads()};
  test::TestDaemon daemon;
  const test::TempDir no_daemon;
  const auto hold_all = [&](const std::string& runtime_dir) {
    return AddedMemory(state.range(0), [&](int64_t /*worker*/, auto measure) {
      const test::ScopedVariable limit("SHAPECACHE_PRIVATE_LIMIT", "1GiB");
      const Client client = Client::Connect({.runtime_dir = runtime_dir});
      std::vector<ShapeRef> shapes;
      std::vector<TadRef> packs;
      for (const text::Request& key : traces[0]->keys) {
        shapes.push_back(client.GetOrCreate(key.shape()));
      }
      for (const text::Request& key : traces[1]->keys) {
        packs.push_back(client.GetOrCreateTad(key.shape(), *key.dims, key.keep_dims));
      }
      measure();
    });
  };
  for (auto _ : state) {
    const double workers = hold_all(daemon.runtime_dir());
    state.counters["shared_bytes"] = workers + MemoryOf(daemon.process(), "Pss:", "smaps_rollup");
    state.counters["private_bytes"] = hold_all(no_daemon.path());
  }
}
BENCHMARK(SharedTables)->Name("shared_tables")->Arg(1)->Arg(16)->Iterations(1)->Repetitions(1);

// Workers that attach, hold one shape each, and wait.
std::vector<test::Process> IdleWorkers(const test::TestDaemon& daemon, int count) {
  std::vector<test::Process> workers;
  workers.reserve(count);
  for (int i = 0; i < count; ++i) {
    workers.push_back(test::Process::Fork([&] {
      const ShapeRef held = daemon.Connect().GetOrCreate(test::NumberedShape(i));
      return pause();
    }));
  }
  return workers;
}

// A hot set whose words are a quarter of the limit, used at random, one use for each shape of a
// one-off stream whose words are ten limits. 200 other workers are attached throughout.
void Scan(benchmark::State& state) {
  constexpr int kIdleWorkers = 200;
  constexpr int64_t kWordBytes = 80;
  constexpr int64_t kBatch = 1024;
  const uint64_t limit = state.range(0) * 1_MiB;
  const auto hot_count = static_cast<int64_t>(limit / 4 / kWordBytes);
  test::TestDaemon daemon({.memory_limit = limit});
  const std::vector<test::Process> others = IdleWorkers(daemon, kIdleWorkers);
  const Client hot_client = daemon.Connect();
  const Client stream_client = daemon.Connect();

  std::vector<Shape> shapes(kBatch, FreshShape());
  const std::vector<RawWords> batch(shapes.begin(), shapes.end());
  const auto request = [&](const Client& client, auto next_shape) {
    for (Shape& shape : shapes) shape = next_shape();
    client.GetOrCreateBatch(batch);
  };
  for (int64_t i = 0; i < 2 * hot_count;) {
    request(hot_client, [&] { return test::NumberedShape(i++ % hot_count); });
  }

  const LocalStats before = hot_client.LocalStats();
  std::mt19937_64 random(1);
  for (auto _ : state) {
    for (uint64_t streamed = 0; streamed < 10 * limit; streamed += kBatch * kWordBytes) {
      request(stream_client, FreshShape);
      request(hot_client, [&] { return test::NumberedShape(random() % hot_count); });
    }
  }
  const LocalStats after = hot_client.LocalStats();
  const auto hits = static_cast<double>(after.hits - before.hits);
  state.counters["hit_ratio"] = hits / (hits + static_cast<double>(after.misses - before.misses));
  state.counters["peak_resident_bytes"] = MemoryOf(daemon.process(), "VmHWM:");
  state.counters["clients"] = static_cast<double>(hot_client.Stats().clients);
}
BENCHMARK(Scan)->Name("scan/shapecache")->Arg(64)->Iterations(1)->Repetitions(1);

}  // namespace
}  // namespace shapecache::bench
