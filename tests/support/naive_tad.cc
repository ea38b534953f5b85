#include "tests/support/naive_tad.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <numeric>

namespace shapecache::test {
namespace {

using Integers = std::vector<int64_t>;

int64_t Below(int64_t limit, std::mt19937_64& random) {
  return static_cast<int64_t>(random() % static_cast<uint64_t>(limit));
}

// The step between neighbouring elements, if it is one positive number throughout.
int64_t NaiveEws(const Integers& extents, const Integers& strides, Order order) {
  const Integers offsets = NaiveOffsets(extents, strides, order);
  if (offsets.size() < 2) return 1;
  for (size_t i = 1; i < offsets.size(); ++i) {
    if (offsets[i] - offsets[i - 1] != offsets[1]) return 0;
  }
  return std::max<int64_t>(offsets[1], 0);
}

Integers NaiveWords(const Shape& whole, const Integers& extents, const Integers& strides) {
  const int64_t extras =
      Shape::Scalar(whole.dtype()).extras() | (whole.is_empty() ? flags::kEmpty : 0);
  if (whole.words().size() == 4) return {0, extras, 1, 99};
  if (extents.empty()) return {0, 0, 1, extras, 1, 99};

  Order order = whole.order();
  const Order other = order == Order::kC ? Order::kF : Order::kC;
  int64_t ews = whole.is_empty() ? 1 : NaiveEws(extents, strides, order);
  if (ews == 0) {
    ews = NaiveEws(extents, strides, other);
    if (ews > 0) order = other;
  }
  Integers words = {std::ssize(extents)};
  for (const Integers& part : {extents, strides, {extras, ews, static_cast<int64_t>(order)}}) {
    words.insert(words.end(), part.begin(), part.end());
  }
  return words;
}

}  // namespace

Integers NaiveOffsets(Int64s extents, Int64s strides, Order order) {
  Integers offsets(std::accumulate(extents.begin(), extents.end(), size_t{1}, std::multiplies()));
  for (size_t element = 0; element < offsets.size(); ++element) {
    auto rest = static_cast<int64_t>(element);
    for (size_t i = 0; i < extents.size(); ++i) {
      const size_t axis = order == Order::kF ? i : extents.size() - 1 - i;
      offsets[element] += rest % extents[axis] * strides[axis];
      rest /= extents[axis];
    }
  }
  return offsets;
}

NaivePack NaiveTad(const Shape& shape, Int64s dims, bool keep_dims) {
  const bool whole = dims.empty() || dims[0] == 2147483647;
  NaivePack pack;
  Integers inner_extents;
  Integers inner_strides;
  Integers outer_extents;
  Integers outer_strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool inside = whole || std::ranges::count(dims, axis) > 0 ||
                        std::ranges::count(dims, axis - shape.rank()) > 0;
    const int64_t stride = shape.is_empty() ? 0 : shape.strides()[axis];
    if (inside) pack.dims.push_back(axis);
    if (inside || keep_dims) {
      inner_extents.push_back(inside ? shape.extents()[axis] : 1);
      inner_strides.push_back(stride);
    }
    outer_extents.push_back(inside ? 1 : shape.extents()[axis]);
    outer_strides.push_back(stride);
  }
  pack.words = NaiveWords(shape, inner_extents, inner_strides);
  pack.offsets = NaiveOffsets(outer_extents, outer_strides, Order::kC);
  return pack;
}

bool NaiveViewExists(const Shape& shape, Int64s extents, Order order) {
  // An axis's stride can only be the offset of the element that is one step along it.
  const Integers offsets = NaiveOffsets(shape.extents(), shape.strides(), order);
  Integers strides(extents.size());
  __int128_t reach = 0;
  int64_t element = 1;
  for (size_t i = 0; i < extents.size(); ++i) {
    const size_t axis = order == Order::kF ? i : extents.size() - 1 - i;
    if (extents[axis] > 1) strides[axis] = offsets[element];
    element *= extents[axis];
    reach += __int128_t{extents[axis] - 1} * std::abs(strides[axis]);
  }
  return reach <= INT64_MAX && NaiveOffsets(extents, strides, order) == offsets;
}

Shape RandomShape(std::mt19937_64& random) {
  constexpr std::array kDTypes = {DType::kFloat32, DType::kUint8, DType::kInt64, DType::kBfloat16};
  const DType dtype = kDTypes[Below(kDTypes.size(), random)];
  const Order order = Below(2, random) == 0 ? Order::kC : Order::kF;
  Integers extents(Below(7, random));
  for (int64_t& extent : extents) extent = Below(60, random) == 0 ? 0 : 1 + Below(4, random);
  if (Below(4, random) == 0) return Shape::Dense(dtype, extents, order);

  std::vector<size_t> inside_out(extents.size());
  std::iota(inside_out.begin(), inside_out.end(), 0);
  if (order == Order::kC) std::reverse(inside_out.begin(), inside_out.end());
  if (Below(3, random) == 0) std::shuffle(inside_out.begin(), inside_out.end(), random);
  Integers strides(extents.size());
  int64_t stride = 1;
  for (const size_t axis : inside_out) {
    const int64_t change = Below(12, random);
    if (change == 0) stride *= 2;
    if (change == 1) stride = -stride;
    strides[axis] = change == 2 ? 0 : stride;
    stride *= extents[axis];
  }
  return Shape::Strided(dtype, extents, strides, order);
}

Integers RandomDims(int rank, std::mt19937_64& random) {
  Integers dims(rank == 0 ? 0 : Below(rank + 2, random));
  for (int64_t& dim : dims) dim = Below(int64_t{2} * rank, random) - rank;
  return dims;
}

}  // namespace shapecache::test
