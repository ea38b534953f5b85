#include "tests/support/request_patterns.h"

#include <cmath>
#include <random>

#include "core/arena/record.h"
#include "shapecache/shape.h"

namespace shapecache::test {
namespace {

constexpr int kPasses = 10;

// Adds a set of new keys to the trace.
void AddKeys(const KeySet& keys, text::Trace& trace) {
  std::mt19937_64 random(trace.keys.size());
  const auto limit = static_cast<double>(keys.limit);
  const auto log_uniform = [&](double least, double most) {
    return least * std::pow(most / least, std::uniform_real_distribution()(random));
  };
  for (double bytes = 0; bytes < keys.fill * limit;) {
    const int64_t number = std::ssize(trace.keys) + 2;
    const bool mixed = keys.mix == KeyMix::kMixed;
    if (keys.mix == KeyMix::kTables || (mixed && random() % 8 == 0)) {
      const double table =
          mixed ? log_uniform(64, limit / 128) : log_uniform(limit / 1024, limit / 64);
      const Shape shape = Shape::Dense(DType::kFloat16, {static_cast<int64_t>(table / 8), number});
      trace.keys.push_back(text::Request::From(internal::TadKey(shape, {1}, false)));
      bytes += table;
    } else {
      std::vector<int64_t> extents(mixed ? 1 + random() % 6 : 3, 2);
      extents[0] = number;
      const Shape shape = Shape::Dense(DType::kFloat32, extents);
      trace.keys.push_back(text::Request::From(internal::ShapeKey(shape)));
    }
    bytes += static_cast<double>(internal::Record::SizeFor(trace.keys.back().key()));
  }
}

text::Trace Loops(const KeySet& keys, int sets) {
  text::Trace trace;
  for (int set = 0; set < sets; ++set) {
    const size_t first = trace.keys.size();
    AddKeys(keys, trace);
    for (int pass = 0; pass < kPasses; ++pass) {
      for (size_t key = first; key < trace.keys.size(); ++key) trace.order.push_back(key);
    }
  }
  return trace;
}

}  // namespace

text::Trace Loop(const KeySet& keys) { return Loops(keys, 1); }

text::Trace ShiftingSets(const KeySet& keys) { return Loops(keys, 8); }

text::Trace Zipf(const KeySet& keys, double exponent) {
  text::Trace trace;
  AddKeys(keys, trace);
  std::vector<double> chances;
  while (chances.size() < trace.keys.size()) {
    chances.push_back(std::pow(chances.size() + 1, -exponent));
  }
  std::discrete_distribution<uint32_t> draw(chances.begin(), chances.end());
  std::mt19937_64 random(1);
  trace.order.resize(20 * trace.keys.size());
  for (uint32_t& key : trace.order) key = draw(random);
  return trace;
}

}  // namespace shapecache::test
