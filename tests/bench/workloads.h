// What the benchmarks share.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include "core/text/trace.h"
#include "tests/bench/libnd4j.h"

namespace shapecache::bench {

// The shape requests of the five traces, one trace after the other; and their TAD requests.
const text::Trace& TraceShapes();
const text::Trace& TraceTads();
// The same for the two traces that were recorded from libnd4j.
const text::Trace& Dl4jShapes();
const text::Trace& Dl4jTads();
// `count` shapes of ranks 1 to 4, requested uniformly at random.
const text::Trace& UniformShapes(int64_t count);
// One request, over and over.
text::Trace Repeated(text::Request request);

// A shape of rank 3 that this process has not asked for before.
Shape FreshShape();

// The real libnd4j from $LIBND4J_DIR. Without it, returns null and skips the benchmark.
const LibNd4j* RealLibNd4j(benchmark::State& state);

// Times single operations, for percentiles. Each time includes one reading of the clock.
class Latencies {
 public:
  template <typename Operation>
  void Time(Operation operation) {
    const auto start = std::chrono::steady_clock::now();
    operation();
    times_.push_back(std::chrono::steady_clock::now() - start);
  }

  // Sets the counters PREFIXmean_ns, PREFIXp50_ns, PREFIXp99_ns and PREFIXmax_ns.
  void Report(benchmark::State& state, const std::string& prefix = "");

 private:
  std::vector<std::chrono::nanoseconds> times_;
};

}  // namespace shapecache::bench
