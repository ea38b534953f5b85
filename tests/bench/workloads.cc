#include "tests/bench/workloads.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <utility>

#include "core/os/environment.h"

namespace shapecache::bench {
namespace {

const std::vector<std::string> kPyTorchTraces = {"traces/bert_base", "traces/gpt2_decode",
                                                 "traces/resnet50", "traces/resnet50_channels_last",
                                                 "traces/train_bert_mini"};
const std::vector<std::string> kDl4jTraces = {"nd4j-traces/dl4j_lstm", "nd4j-traces/dl4j_score"};

text::Trace MergeTraces(const std::vector<std::string>& names, bool tads) {
  text::Trace merged;
  std::map<std::string, uint32_t> known;
  for (const std::string& name : names) {
    const text::Trace trace =
        text::LoadTrace(SHAPECACHE_SOURCE_DIR "/tests/data/" + name + ".keys.jsonl.gz");
    std::vector<std::optional<uint32_t>> renumbered(trace.keys.size());
    for (size_t i = 0; i < trace.keys.size(); ++i) {
      if (trace.keys[i].dims.has_value() != tads) continue;
      const auto [entry, added] =
          known.emplace(internal::FormatKeyLine(trace.keys[i].key()), merged.keys.size());
      if (added) merged.keys.push_back(trace.keys[i]);
      renumbered[i] = entry->second;
    }
    for (const uint32_t index : trace.order) {
      if (renumbered[index]) merged.order.push_back(*renumbered[index]);
    }
  }
  return merged;
}

}  // namespace

const text::Trace& TraceShapes() {
  static const text::Trace trace = MergeTraces(kPyTorchTraces, false);
  return trace;
}

const text::Trace& TraceTads() {
  static const text::Trace trace = MergeTraces(kPyTorchTraces, true);
  return trace;
}

const text::Trace& Dl4jShapes() {
  static const text::Trace trace = MergeTraces(kDl4jTraces, false);
  return trace;
}

const text::Trace& Dl4jTads() {
  static const text::Trace trace = MergeTraces(kDl4jTraces, true);
  return trace;
}

const text::Trace& UniformShapes(int64_t count) {
  static std::map<int64_t, text::Trace> traces;
  text::Trace& trace = traces[count];
  if (!trace.keys.empty()) return trace;
  std::mt19937_64 random(count);
  for (int64_t i = 0; i < count; ++i) {
    const std::array<int64_t, 4> extents = {1 + i, 12, 128, 64};
    const Shape shape = Shape::Dense(DType::kFloat32, std::span(extents).first(1 + random() % 4));
    trace.keys.push_back({{shape.words().begin(), shape.words().end()}});
  }
  trace.order.resize(size_t{1} << 21);
  for (uint32_t& index : trace.order) index = random() % count;
  return trace;
}

text::Trace Repeated(text::Request request) {
  return {.keys = {std::move(request)}, .order = std::vector<uint32_t>(1024)};
}

Shape FreshShape() {
  static int64_t made = 0;
  return Shape::Dense(DType::kFloat16, {++made, 16, 64});
}

const LibNd4j* RealLibNd4j(benchmark::State& state) {
  static const std::string dir = internal::Environment("LIBND4J_DIR");
  static const LibNd4j* const library = dir.empty() ? nullptr : new LibNd4j(dir);
  if (library == nullptr) state.SkipWithError("LIBND4J_DIR is not set");
  return library;
}

void Latencies::Report(benchmark::State& state, const std::string& prefix) {
  std::ranges::sort(times_);
  state.counters[prefix + "mean_ns"] =
      static_cast<double>(std::reduce(times_.begin(), times_.end()).count()) /
      static_cast<double>(times_.size());
  state.counters[prefix + "max_ns"] = static_cast<double>(times_.back().count());
  for (const size_t percent : {50, 99}) {
    state.counters[prefix + "p" + std::to_string(percent) + "_ns"] =
        static_cast<double>(times_.at(times_.size() * percent / 100).count());
  }
}

}  // namespace shapecache::bench
