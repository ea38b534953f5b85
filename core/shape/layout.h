// The shapeInfo format: how words are read, checked and written.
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

// What the words say, less the ews. Does not own its extents and strides.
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

// Whether `outer_stride` steps exactly over a whole inner axis.
constexpr bool Continues(int64_t outer_stride, int64_t inner_extent,
                         int64_t inner_stride) noexcept {
  int64_t span = 0;
  return !__builtin_mul_overflow(inner_extent, inner_stride, &span) && span == outer_stride;
}

// The length of a built shape.
constexpr size_t WordCount(size_t rank) noexcept { return rank == 0 ? 6 : 2 * rank + 4; }

// Whether the rank is in range and the length fits it.
constexpr bool IsFramed(Words words) noexcept {
  if (words.empty() || words[0] < 0 || words[0] > kMaxRank) return false;
  return words.size() == WordCount(static_cast<size_t>(words[0])) ||
         (words[0] == 0 && words.size() == kMinWords);
}

// `words` must be framed.
constexpr Layout Decode(Words words) noexcept {
  const auto rank = static_cast<size_t>(words[0]);
  return {.extents = words.subspan(1, rank),
          .strides = words.subspan(1 + rank, rank),
          .extras = words[words.size() - 3],
          .order = words.back() == static_cast<int64_t>(Order::kF) ? Order::kF : Order::kC};
}

// Shape::Strided if there are strides, and otherwise Shape::Dense.
inline Shape DenseOrStrided(DType dtype, Words extents, std::optional<Words> strides,
                            std::optional<Order> order) {
  return strides ? Shape::Strided(dtype, extents, *strides, order)
                 : Shape::Dense(dtype, extents, order.value_or(Order::kC));
}

// Writes WordCount(rank) words by the rules that all builders share.
void Encode(const Layout& layout, std::span<int64_t> words) noexcept;

// These throw Error(kInvalidArgument) with the cause.
void ValidateWords(Words words);
void ValidateRank(size_t rank);
void ValidateOrder(Order order);
// Returns the product of the extents.
int64_t ValidateExtents(Words extents);
// Returns the distance from the lowest offset to the highest. The extents must be valid.
int64_t ValidateReach(Words extents, Words strides);
// Returns the axis, counted from the start.
size_t ValidateAxis(int64_t axis, Words extents);
// Refuses an axis that is listed twice.
AxisSet ValidateDistinctAxes(Words axes, Words extents);
// Reads a TAD pack's dims, in which an axis may be repeated. The extents must be valid.
AxisSet NormalizeDims(Words dims, Words extents);

// The element-wise stride in `layout.order`, or 0 if there is none.
int64_t Ews(const Layout& layout) noexcept;

// `layout.order`, unless only the other order has an ews.
Order BestOrder(Layout layout) noexcept;

// Fills and returns the start of `storage`. The extents must be valid.
Words DenseStrides(Words extents, Order order, PerAxis& storage) noexcept;

// The layout of a TAD or sub-array of `whole` that has these extents and strides.
Layout PartOf(const Layout& whole, Words extents, Words strides) noexcept;

// The bits of `extras` beside the dtype, such as "EMPTY|VIEW". Empty if there are none.
std::string FlagNames(int64_t extras);

}  // namespace shapecache::internal
