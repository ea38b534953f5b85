// Misses that compete with other threads' misses, and with other workers' forks.
#include <algorithm>
#include <barrier>
#include <chrono>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "tests/bench/cpu_time.h"
#include "tests/bench/workloads.h"
#include "tests/support/test_daemon.h"

namespace shapecache::bench {
namespace {

using test::operator""_MiB;
using Clock = std::chrono::steady_clock;

double NanosecondsEach(std::chrono::nanoseconds total, uint64_t count) {
  return static_cast<double>(total.count()) / static_cast<double>(std::max<uint64_t>(count, 1));
}

// The CPU time of the same misses, divided among as many threads as the argument says. The clocks
// run only while every thread is alive and has already used the library.
void MissesOfThreads(benchmark::State& state) {
  constexpr int64_t kMisses = 25'600;
  const int64_t thread_count = state.range(0);
  test::TestDaemon daemon;
  const Client client = daemon.Connect({});
  const Shape first_shape = FreshShape();

  // All threads meet when they are ready, to start, when they are done, and to exit.
  std::barrier meeting(thread_count + 1);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int64_t first = 0; first < thread_count; ++first) {
    threads.emplace_back([&, first] {
      client.GetOrCreate(first_shape);
      meeting.arrive_and_wait();
      meeting.arrive_and_wait();
      for (int64_t number = first; number < kMisses; number += thread_count) {
        client.GetOrCreate(test::NumberedShape(number));
      }
      meeting.arrive_and_wait();
      meeting.arrive_and_wait();
    });
  }

  const clockid_t daemon_clock = CpuClockOf(daemon.process().pid());
  meeting.arrive_and_wait();
  const std::chrono::nanoseconds worker_before = CpuTime(CLOCK_PROCESS_CPUTIME_ID);
  const std::chrono::nanoseconds daemon_before = CpuTime(daemon_clock);
  for (auto _ : state) {
    meeting.arrive_and_wait();
    meeting.arrive_and_wait();
  }
  const std::chrono::nanoseconds in_worker = CpuTime(CLOCK_PROCESS_CPUTIME_ID) - worker_before;
  const std::chrono::nanoseconds in_daemon = CpuTime(daemon_clock) - daemon_before;
  meeting.arrive_and_wait();

  if (client.LocalStats().fallbacks.total() != 0) {
    return state.SkipWithError("some misses got private copies");
  }
  state.counters["worker_ns"] = NanosecondsEach(in_worker, kMisses);
  state.counters["total_ns"] = NanosecondsEach(in_worker + in_daemon, kMisses);
}
BENCHMARK(MissesOfThreads)->Name("miss_cpu/shapecache")->Arg(1)->Arg(256)->Iterations(1);

// Six processes of forking_worker.cc. They are programs of their own, since a forked copy of this
// process would inherit the clients of other benchmarks.
class ForkingWorkers {
 public:
  ForkingWorkers(const test::TestDaemon& daemon, const std::string& mode) {
    constexpr int kWorkers = 6;
    for (int i = 0; i < kWorkers; ++i) {
      outputs_.push_back(dir_.path() + "/" + std::to_string(i));
      processes_.push_back(test::Process::Spawn(
          {test::ProgramPath("shapecache_forking_worker"), mode}, outputs_.back(),
          {"SHAPECACHE_RUNTIME_DIR=" + daemon.runtime_dir()}));
    }
  }

  // Returns once each has forked, or has printed why it cannot.
  [[nodiscard]] bool AwaitStart() const {
    return test::Eventually([&] {
      return std::ranges::none_of(
          outputs_, [](const std::string& path) { return test::ReadFile(path).empty(); });
    });
  }

  [[nodiscard]] bool AllRunning() {
    return std::ranges::all_of(processes_, &test::Process::running);
  }

  [[nodiscard]] uint64_t CountForks() const {
    uint64_t forks = 0;
    for (const std::string& path : outputs_) forks += std::filesystem::file_size(path);
    return forks;
  }

 private:
  test::TempDir dir_;
  std::vector<std::string> outputs_;
  std::vector<test::Process> processes_;
};

// A bystander misses in a full pool for a fixed time. Only its shared answers count.
void MissesBesideForks(benchmark::State& state, const std::string& mode) {
  constexpr std::chrono::seconds kDuration{2};
  constexpr uint64_t kLimit = 16_MiB;
  test::TestDaemon daemon({.memory_limit = kLimit});
  daemon.Flood(kLimit);
  const Client client = daemon.Connect({});
  if (client.Stats().shapes.evictions == 0) return state.SkipWithError("the pool is not full");
  ForkingWorkers workers(daemon, mode);
  if (!workers.AwaitStart()) return state.SkipWithError("a forking worker did not start");

  const uint64_t forks_before = workers.CountForks();
  uint64_t shared = 0;
  const Clock::time_point start = Clock::now();
  for (auto _ : state) {
    while (Clock::now() < start + kDuration) {
      if (client.GetOrCreate(FreshShape()).is_shared()) ++shared;
    }
  }
  const Clock::duration elapsed = Clock::now() - start;
  const uint64_t forks = workers.CountForks() - forks_before;

  if (!workers.AllRunning()) return state.SkipWithError("a forking worker failed");
  state.counters["miss_ns"] = NanosecondsEach(elapsed, shared);
  state.counters["fork_ns"] = NanosecondsEach(elapsed, forks);
}
BENCHMARK_CAPTURE(MissesBesideForks, attached, "attached")
    ->Name("beside_forks/attached")
    ->Iterations(1);
BENCHMARK_CAPTURE(MissesBesideForks, unattached, "unattached")
    ->Name("beside_forks/unattached")
    ->Iterations(1);

}  // namespace
}  // namespace shapecache::bench
