// Hits, with the handle's release, through the shared library. Names are WORKLOAD/CONTENDER.
#include <functional>
#include <memory>
#include <string>

#include "tests/bench/hits.h"
#include "tests/bench/peers.h"
#include "tests/bench/workloads.h"
#include "tests/support/test_daemon.h"

namespace shapecache::bench {
namespace {

using Workload = std::function<const text::Trace&()>;

// A contender is made for one trace, and Get answers the request with that index.

class Ours {
 public:
  explicit Ours(const text::Trace& trace) : keys_(trace.keys.data()) {}

  [[gnu::always_inline]] void Get(uint32_t index) const { HitShape(client_, keys_[index]); }

 protected:
  const text::Request* keys_;
  test::TestDaemon daemon_;
  Client client_ = daemon_.Connect();
};

class OursTad : public Ours {
 public:
  using Ours::Ours;

  [[gnu::always_inline]] void Get(uint32_t index) const { HitTad(client_, keys_[index]); }
};

class OursWithNoDaemon {
 public:
  explicit OursWithNoDaemon(const text::Trace& trace) : keys_(trace.keys.data()) {}

  [[gnu::always_inline]] void Get(uint32_t index) const { HitShape(client_, keys_[index]); }

 private:
  const text::Request* keys_;
  test::TempDir empty_;
  Client client_ = Client::Connect({.runtime_dir = empty_.path()});
};

// Two clients take turns on one thread, as when two libraries each have their own.
class OursTwice : public Ours {
 public:
  using Ours::Ours;

  [[gnu::always_inline]] void Get(uint32_t index) {
    HitShape(++turn_ % 2 == 0 ? client_ : other_, keys_[index]);
  }

 private:
  Client other_ = daemon_.Connect();
  uint64_t turn_ = 0;
};

template <typename Map>
class InProcess {
 public:
  explicit InProcess(const text::Trace& trace) : keys_(trace.keys.data()) {}

  [[gnu::always_inline]] void Get(uint32_t index) {
    benchmark::DoNotOptimize(map_.GetOrCreate(keys_[index].words));
  }

 private:
  const text::Request* keys_;
  Map map_;
};

class Nd4j {
 public:
  Nd4j(const text::Trace& trace, const LibNd4j& library)
      : library_(library), tads_(trace.keys[0].dims.has_value()) {
    for (const text::Request& key : trace.keys) {
      requests_.emplace_back(key.shape(), internal::DimsOf(key.key().axes));
    }
  }

  void Get(uint32_t index) const {
    if (tads_) {
      benchmark::DoNotOptimize(library_.Tad(requests_[index]));
    } else {
      benchmark::DoNotOptimize(library_.ShapeInfo(requests_[index]));
    }
  }

 private:
  const LibNd4j& library_;
  const bool tads_;
  std::vector<LibNd4j::Request> requests_;
};

// Replays the whole trace, so that every contender meets the same requests however fast it is.
// Each player starts elsewhere in it.
template <typename Contender>
[[gnu::noinline]] void Replay(Contender& contender, const text::Trace& trace, int player) {
  const std::span order(trace.order);
  const size_t start = player % 2 * order.size() / 2;
  for (const std::span<const uint32_t> part : {order.subspan(start), order.first(start)}) {
    for (const uint32_t index : part) contender.Get(index);
  }
}

// One contender on one workload. It is made and filled on first use, by the main thread, and kept
// for later repetitions.
template <typename Contender>
class HitBenchmark : public benchmark::internal::Benchmark {
 public:
  HitBenchmark(const std::string& name, Workload workload, bool second_process)
      : Benchmark(name.c_str()), workload_(std::move(workload)), second_process_(second_process) {}

  void Run(benchmark::State& state) override {
    if constexpr (std::is_same_v<Contender, Nd4j>) {
      if (RealLibNd4j(state) == nullptr) return;
    }
    test::Process other;
    if (state.thread_index() == 0) {
      if (!contender_) Prepare(state);
      if (second_process_) other = test::Process::Fork([&] { return ReplayForEver(); });
    }
    // The other threads wait at the loop's start for thread 0.
    for (auto _ : state) Replay(*contender_, *trace_, state.thread_index());
    // Google Benchmark divides the time by all threads' iterations. This is the time that one
    // thread takes for one request.
    state.counters["ns"] = {static_cast<double>(trace_->order.size()) * 1e-9,
                            benchmark::Counter::kIsIterationInvariantRate |
                                benchmark::Counter::kAvgThreads | benchmark::Counter::kInvert};
  }

 private:
  void Prepare(benchmark::State& state) {
    trace_ = &workload_();
    if constexpr (std::is_same_v<Contender, Nd4j>) {
      contender_ = std::make_unique<Contender>(*trace_, *RealLibNd4j(state));
    } else {
      contender_ = std::make_unique<Contender>(*trace_);
    }
    for (uint32_t index = 0; index < trace_->keys.size(); ++index) contender_->Get(index);
  }

  [[noreturn]] int ReplayForEver() {
    for (;;) Replay(*contender_, *trace_, 1);
  }

  const Workload workload_;
  const bool second_process_;
  const text::Trace* trace_ = nullptr;
  std::unique_ptr<Contender> contender_;
};

template <typename Contender>
benchmark::internal::Benchmark* Add(const std::string& name, const Workload& workload,
                                    bool second_process = false) {
  return benchmark::internal::RegisterBenchmarkInternal(
      new HitBenchmark<Contender>(name, workload, second_process));
}

Workload OneKey(const Shape& shape, std::optional<std::vector<int64_t>> dims = std::nullopt) {
  return [trace = Repeated({{shape.words().begin(), shape.words().end()},
                            std::move(dims)})]() -> const text::Trace& { return trace; };
}

bool RegisterAll() {
  Add<Ours>("traces/shapecache", TraceShapes)->DenseThreadRange(1, 2);
  Add<InProcess<AbslMap>>("traces/absl", TraceShapes)->DenseThreadRange(1, 2);
  Add<InProcess<TbbMap>>("traces/tbb", TraceShapes)->DenseThreadRange(1, 2);
  Add<InProcess<TunedMap>>("traces/limit", TraceShapes);
  Add<Nd4j>("traces/libnd4j", TraceShapes);
  Add<OursWithNoDaemon>("traces/no_daemon", TraceShapes);
  Add<OursTwice>("traces/two_clients", TraceShapes);
  Add<Ours>("dl4j/shapecache", Dl4jShapes);
  Add<InProcess<TunedMap>>("dl4j/limit", Dl4jShapes);
  Add<Nd4j>("dl4j/libnd4j", Dl4jShapes);
  Add<OursTad>("dl4j_tads/shapecache", Dl4jTads);
  Add<Nd4j>("dl4j_tads/libnd4j", Dl4jTads);
  Add<Ours>("two_processes/shapecache", TraceShapes, true);
  Add<InProcess<AbslMap>>("two_processes/absl", TraceShapes, true);

  const Workload hot = OneKey(Shape::Dense(DType::kFloat32, {32, 128, 768}));
  Add<Ours>("hot_key/shapecache", hot)->DenseThreadRange(1, 2);
  Add<InProcess<TbbMap>>("hot_key/tbb", hot)->Threads(2);

  for (const int64_t count : {10'000, 100'000, 1'000'000}) {
    const Workload uniform = [count]() -> const text::Trace& { return UniformShapes(count); };
    Add<Ours>("among_" + std::to_string(count) + "/shapecache", uniform);
    Add<InProcess<AbslMap>>("among_" + std::to_string(count) + "/absl", uniform);
  }

  Add<OursTad>("trace_tads/shapecache", TraceTads);
  Add<Nd4j>("trace_tads/libnd4j", TraceTads);
  for (const int64_t rows : {1, 2000}) {
    Add<OursTad>("tad_of_" + std::to_string(rows * rows) + "/shapecache",
                 OneKey(Shape::Dense(DType::kFloat32, {rows, rows, 768}), {{-1}}));
  }
  return true;
}

[[maybe_unused]] const bool kRegistered = RegisterAll();

}  // namespace
}  // namespace shapecache::bench
