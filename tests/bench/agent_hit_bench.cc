// A TAD hit as libnd4j's kernels ask for it, with and without the ND4J agent. It is a program of
// its own, since the agent changes libnd4j for the whole process and has the static library inside.
//
// Usage: shapecache_agent_bench [GOOGLE_BENCHMARK_OPTION...] KEY_FILE, with $LIBND4J_DIR set.
#include <dlfcn.h>

#include <iostream>
#include <vector>

#include <benchmark/benchmark.h>

#include "client/nd4j/hooks.h"
#include "client/nd4j/import_slot.h"
#include "client/nd4j/operation.h"
#include "core/os/environment.h"
#include "core/text/trace.h"
#include "tests/nd4j/tad_helper.h"

namespace shapecache::bench {
namespace {

// Replays a trace's TAD requests.
class Replayer {
 public:
  explicit Replayer(text::Trace trace) : trace_(std::move(trace)) {
    std::erase_if(trace_.order, [&](uint32_t index) { return !trace_.keys[index].dims; });
    for (const text::Request& key : trace_.keys) {
      dims_.emplace_back();
      if (key.dims) dims_.back().assign(key.dims->begin(), key.dims->end());
    }
  }

  // Each request is an operation of its own, so none is answered from the one before it.
  void WithAgent(benchmark::State& state) const {
    Measure(state, [this](uint32_t index) {
      if (!nd4j::InstallHooks()) throw std::runtime_error("the agent has given up");
      const nd4j::Operation operation;
      Ask(index);
    });
  }

  void Stock(benchmark::State& state, const nd4j::ImportSlot& slot) const {
    slot.RedirectTo(slot.original());
    Measure(state, [this](uint32_t index) { Ask(index); });
  }

 private:
  void Ask(uint32_t index) const {
    const text::Request& key = trace_.keys[index];
    benchmark::DoNotOptimize(helper_.Ask(key.words.data(), dims_[index], key.keep_dims));
  }

  void Measure(benchmark::State& state, auto request) const {
    const auto replay = [&] {
      for (const uint32_t index : trace_.order) request(index);
    };
    replay();  // Fills the cache.
    for (auto _ : state) replay();
    state.counters["ns"] = {
        static_cast<double>(trace_.order.size()) * 1e-9,
        benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
  }

  text::Trace trace_;
  std::vector<std::vector<int>> dims_;
  const test::TadHelper helper_;
};

}  // namespace
}  // namespace shapecache::bench

int main(int argc, char** argv) {
  namespace sc = shapecache;
  benchmark::Initialize(&argc, argv);
  const std::string file = sc::internal::Environment("LIBND4J_DIR") + "/libnd4jcpu.so";
  void* library = dlopen(file.c_str(), RTLD_LAZY);
  if (argc != 2 || library == nullptr) {
    std::cerr << argv[0] << ": it needs one key file, and libnd4jcpu.so in $LIBND4J_DIR\n";
    return 2;
  }
  const sc::nd4j::ImportSlot slot(library, sc::nd4j::kTadForDimensionsSymbol);
  const sc::bench::Replayer replayer(sc::text::LoadTrace(argv[1]));
  benchmark::RegisterBenchmark("shapecache", [&](auto& state) { replayer.WithAgent(state); });
  benchmark::RegisterBenchmark("libnd4j", [&](auto& state) { replayer.Stock(state, slot); });
  benchmark::RunSpecifiedBenchmarks();
}
