// Reads, checks and writes libnd4j's shapeInfo format, which is an array of int64 words:
//
//   rank | extents | strides | extras | ews | order
//
// `extras` holds the dtype and the flags, and `ews` is the element-wise stride.
// docs/shape-format.md has the details.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/shape/key.h"
#include "shapecache/shape.h"

namespace shapecache::internal {

// One value per axis, on the stack.
using PerAxis = std::array<int64_t, kMaxRank>;

// The fields of a shapeInfo, apart from the ews. Does not own its extents and strides.
struct Layout {
  Words extents;
  Words strides;
  int64_t extras = 0;
  Order order = Order::kC;

  [[nodiscard]] size_t rank() const noexcept { return extents.size(); }
  [[nodiscard]] bool empty() const noexcept {
    return (extras & flags::kEmpty) != 0 || std::ranges::find(extents, 0) != extents.end();
  }
};

// The axis that is `step` steps out from the fastest-varying one.
constexpr size_t AxisFromInside(size_t step, size_t rank, Order order) noexcept {
  return order == Order::kC ? rank - 1 - step : step;
}

// Whether `outer_stride` steps exactly over a whole inner axis, so that the two axes could merge.
constexpr bool AxesAreContiguous(int64_t outer_stride, int64_t inner_extent,
                                 int64_t inner_stride) noexcept {
  int64_t span = 0;
  return !__builtin_mul_overflow(inner_extent, inner_stride, &span) && span == outer_stride;
}

// The number of words that builders write for a shape of this rank.
constexpr size_t WordCount(size_t rank) noexcept { return rank == 0 ? 6 : 2 * rank + 4; }

// Whether the rank is in range, and the number of words is right for it. A scalar may have 4 or 6.
constexpr bool HasValidRankAndLength(Words words) noexcept {
  if (words.empty() || words[0] < 0 || words[0] > kMaxRank) return false;
  return words.size() == WordCount(static_cast<size_t>(words[0])) ||
         (words[0] == 0 && words.size() == kMinWords);
}

// `words` must pass HasValidRankAndLength. The result points into them.
constexpr Layout Decode(Words words) noexcept {
  const auto rank = static_cast<size_t>(words[0]);
  return {.extents = words.subspan(1, rank),
          .strides = words.subspan(1 + rank, rank),
          .extras = words[words.size() - 3],
          .order = words.back() == static_cast<int64_t>(Order::kF) ? Order::kF : Order::kC};
}

// Calls Shape::Strided if there are strides, and otherwise Shape::Dense.
inline Shape DenseOrStrided(DType dtype, Words extents, std::optional<Words> strides,
                            std::optional<Order> order) {
  return strides ? Shape::Strided(dtype, extents, *strides, order)
                 : Shape::Dense(dtype, extents, order.value_or(Order::kC));
}

// Writes WordCount(rank) words by the rules that all builders share: the ews is computed, a scalar
// has order 'c', and an empty shape has flags::kEmpty and strides of 0.
void Encode(const Layout& layout, std::span<int64_t> words) noexcept;

// These throw Error(kInvalidArgument) with the cause.
void ValidateWords(Words words);
void ValidateRank(size_t rank);
void ValidateOrder(Order order);
// Returns the product of the extents.
int64_t ValidateExtents(Words extents);
// Returns the distance from the lowest offset to the highest. The extents must be valid.
int64_t ValidateReach(Words extents, Words strides);
// Returns the axis counted from the start. A negative `axis` counts from the end.
size_t ValidateAxis(int64_t axis, Words extents);
// Returns the axes as a set, and refuses one that is listed twice.
AxisSet ValidateDistinctAxes(Words axes, Words extents);
// Returns a TAD pack's dims as a set, as TryNormalizeDims does. An axis may be repeated. The
// extents must be valid.
AxisSet NormalizeDims(Words dims, Words extents);

// Returns the constant step from one element to the next in `layout.order`, or 0 if there is no
// such step or it is not positive.
int64_t Ews(const Layout& layout) noexcept;

// Returns `layout.order`, unless only the other order has an ews.
Order BestOrder(Layout layout) noexcept;

// Writes the strides of a dense array to the start of `storage`, and returns them. The extents must
// be valid.
Words DenseStrides(Words extents, Order order, PerAxis& storage) noexcept;

// Returns the layout of a TAD or sub-array of `whole` that has these extents and strides. It keeps
// the dtype, has no flag but kEmpty if `whole` is empty, and gets its order from BestOrder.
Layout PartOf(const Layout& whole, Words extents, Words strides) noexcept;

// Returns the names of the flags in `extras`, such as "EMPTY|VIEW", or "" if it has only a dtype.
std::string FlagNames(int64_t extras);

}  // namespace shapecache::internal
