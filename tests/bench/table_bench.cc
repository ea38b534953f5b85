// Making a table of a million offsets. The argument is the number of outer axes.
#include <cstring>
#include <span>
#include <vector>

#include "core/shape/tad_plan.h"
#include "tests/bench/workloads.h"
#include "tests/support/test_daemon.h"

namespace shapecache::bench {
namespace {

constexpr int64_t kCount = 1'000'000;

// A shape whose pack along {-1} has outer axes that do not merge, and a table of its own.
Shape FreshRows(int64_t outer_axes) {
  static int64_t made = 0;
  const std::vector<std::vector<int64_t>> all_extents = {
      {kCount, 2}, {1000, 1000, 2}, {100, 100, 100, 2}, {50, 40, 100, 5, 2}};
  const std::vector<int64_t>& extents = all_extents.at(outer_axes - 1);
  const std::vector<int64_t> paddings(extents.size(), ++made);
  const Shape padded = Shape::Padded(DType::kFloat32, extents, paddings).shape;
  return Shape::Strided(DType::kFloat32, extents, padded.strides());
}

void Fill(benchmark::State& state) {
  const Shape shape = FreshRows(state.range(0));
  const internal::TadPlan plan = internal::PlanTad(internal::TadKey(shape, {-1}, false));
  std::vector<int64_t> table(kCount);
  for (auto _ : state) {
    internal::FillOffsets(plan.outer, table);
    benchmark::DoNotOptimize(table.data());
  }
}
BENCHMARK(Fill)->Name("fill/shapecache")->DenseRange(1, 4);

void Memset(benchmark::State& state) {
  std::vector<int64_t> table(kCount);
  for (auto _ : state) {
    std::memset(table.data(), 1, kCount * sizeof(int64_t));
    benchmark::DoNotOptimize(table.data());
  }
}
BENCHMARK(Memset)->Name("fill/memset");

// The whole request, into memory that nobody has touched yet. libnd4j never frees a table, so the
// iterations are few.
constexpr int kFirstRequests = 3;

// A kernel would go on to read the table, so the page faults of that are part of the request.
void ReadEachPage(std::span<const int64_t> offsets) {
  for (size_t i = 0; i < offsets.size(); i += 4096 / sizeof(int64_t)) {
    benchmark::DoNotOptimize(int64_t{offsets[i]});
  }
}

void FirstRequest(benchmark::State& state) {
  const test::TestDaemon daemon;
  const Client client = daemon.Connect();
  for (auto _ : state) {
    const TadRef pack = client.GetOrCreateTad(FreshRows(state.range(0)), {-1});
    ReadEachPage(pack.offsets());
  }
}
BENCHMARK(FirstRequest)
    ->Name("first_request/shapecache")
    ->DenseRange(1, 4)
    ->Iterations(kFirstRequests)
    ->UseRealTime();

void FirstRequestOfLibNd4j(benchmark::State& state) {
  const LibNd4j* library = RealLibNd4j(state);
  for (auto _ : state) {
    const LibNd4j::Request request(FreshRows(state.range(0)), {state.range(0)});
    ReadEachPage(library->Tad(request).offsets);
  }
}
BENCHMARK(FirstRequestOfLibNd4j)
    ->Name("first_request/libnd4j")
    ->DenseRange(1, 4)
    ->Iterations(kFirstRequests)
    ->UseRealTime();

}  // namespace
}  // namespace shapecache::bench
