#include "core/shape/tad_plan.h"

#include "core/shape/layout.h"

namespace shapecache::internal {
namespace {

bool IsInside(const Key& key, size_t axis) { return (key.axes >> axis & 1) != 0; }

std::vector<int64_t> TadWords(const Key& key) {
  const Layout whole = Decode(key.words);
  PerAxis extents;
  PerAxis strides;
  size_t rank = 0;
  for (size_t axis = 0; axis < whole.rank(); ++axis) {
    if (!IsInside(key, axis) && key.kind != Kind::kTadKeepDims) continue;
    extents[rank] = IsInside(key, axis) ? whole.extents[axis] : 1;
    strides[rank++] = whole.strides[axis];
  }
  std::vector<int64_t> words(WordCount(rank));
  Encode(PartOf(whole, {extents.data(), rank}, {strides.data(), rank}), words);
  // A four-word scalar stays one.
  if (key.words.size() == kMinWords) words.erase(words.begin() + 1, words.begin() + 3);
  return words;
}

std::vector<OuterAxis> OuterAxes(const Key& key, int64_t count) {
  const Layout whole = Decode(key.words);
  if (whole.empty() || count == 1) return {{.extent = count, .stride = 0}};
  std::vector<OuterAxis> outer;
  for (size_t axis = 0; axis < whole.rank(); ++axis) {
    const OuterAxis next{whole.extents[axis], whole.strides[axis]};
    if (IsInside(key, axis) || next.extent == 1) continue;
    if (!outer.empty() && AxesAreContiguous(outer.back().stride, next.extent, next.stride)) {
      outer.back() = {outer.back().extent * next.extent, next.stride};
    } else {
      outer.push_back(next);
    }
  }
  return outer;
}

}  // namespace

int64_t TadCount(const Key& key) noexcept {
  const Words extents = Decode(key.words).extents;
  int64_t count = 1;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (!IsInside(key, axis)) count *= extents[axis];
  }
  return count;
}

TadPlan PlanTad(const Key& key) {
  const int64_t count = TadCount(key);
  return {.words = TadWords(key), .outer = OuterAxes(key, count), .count = count};
}

}  // namespace shapecache::internal
