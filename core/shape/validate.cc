// Every check on a shape, with its message.
#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/refuse.h"

namespace shapecache::internal {
namespace {

bool IsOrder(int64_t word) {
  return word == static_cast<int64_t>(Order::kC) || word == static_cast<int64_t>(Order::kF);
}

void RefuseIfAllZero(Words words) {
  if (words.size() <= kMaxWords && std::ranges::all_of(words, [](int64_t w) { return w == 0; })) {
    Refuse("the words are all zero (", words.size(), " of them): the shape was never filled in");
  }
}

[[noreturn]] void RefuseFrame(Words words) {
  if (words.empty()) Refuse("there are no words: a shape has at least ", kMinWords);
  RefuseIfAllZero(words);
  const int64_t rank = words[0];
  if (rank < 0 || rank > kMaxRank) {
    Refuse("rank ", rank, " (word 0) is out of range: use 0 to ", kMaxRank);
  }
  Refuse("rank ", rank, " (word 0) needs a length of ", rank == 0 ? "4 or " : "",
         WordCount(static_cast<size_t>(rank)), " words, but there are ", words.size());
}

[[noreturn]] void RefuseDType(Words words) {
  RefuseIfAllZero(words);
  const size_t index = words.size() - 3;
  std::string named;
  int count = 0;
  for (const DTypeInfo& info : kDTypes) {
    if ((words[index] & kDTypeMask & ~kUnsignedBit & info.bits) != info.bits) continue;
    named += Concat(count++ == 0 ? "" : ", ", info.name);
  }
  Refuse("extras ", words[index], " (word ", index, ") names ",
         count > 1 ? Concat("several dtypes (", named, ")") : "no dtype",
         ": set the bits of exactly one, such as 8192 for float32");
}

}  // namespace

void ValidateWords(Words words) {
  if (!HasValidRankAndLength(words)) RefuseFrame(words);
  const Layout layout = Decode(words);
  if (FindDType(layout.extras) == nullptr) RefuseDType(words);
  if (!IsOrder(words.back())) {
    Refuse("order ", words.back(), " (word ", words.size() - 1,
           ") is unknown: use 99 ('c') or 102 ('f')");
  }
  ValidateExtents(layout.extents);
  ValidateReach(layout.extents, layout.strides);
}

void ValidateRank(size_t rank) {
  if (rank > kMaxRank) Refuse("rank ", rank, " is out of range: use 0 to ", kMaxRank, " axes");
}

void ValidateOrder(Order order) {
  if (!IsOrder(static_cast<int64_t>(order))) {
    Refuse("order ", static_cast<int>(order), " is unknown: use 99 ('c') or 102 ('f')");
  }
}

int64_t ValidateExtents(Words extents) {
  ValidateRank(extents.size());
  int64_t product = 1;
  bool has_zero = false;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const int64_t extent = extents[axis];
    if (extent < 0) {
      Refuse("negative extent ", extent, " on axis ", axis, " (word ", 1 + axis, ") of shape ",
             List{extents}, ": use 0 or more");
    }
    if (extent == 0) {
      has_zero = true;
    } else if (__builtin_mul_overflow(product, extent, &product)) {
      Refuse("the element count of shape ", List{extents}, " overflows int64 at extent ", extent,
             " (word ", 1 + axis, ")");
    }
  }
  return has_zero ? 0 : product;
}

int64_t ValidateReach(Words extents, Words strides) {
  int64_t reach = 0;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    int64_t last = 0;
    if (__builtin_mul_overflow(extents[axis] - 1, strides[axis], &last) ||
        last == std::numeric_limits<int64_t>::min() ||
        __builtin_add_overflow(reach, std::abs(last), &reach)) {
      Refuse("the reach of shape ", List{extents}, " overflows int64 at stride ", strides[axis],
             " (word ", 1 + extents.size() + axis, ")");
    }
  }
  return reach;
}

size_t ValidateAxis(int64_t axis, Words extents) {
  const int64_t rank = std::ssize(extents);
  if (rank == 0) Refuse("axis ", axis, " is out of range for a scalar, which has no axes");
  if (axis < -rank || axis >= rank) {
    Refuse("axis ", axis, " is out of range for shape ", List{extents}, ": use ", -rank, " to ",
           rank - 1);
  }
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

AxisSet ValidateDistinctAxes(Words axes, Words extents) {
  AxisSet seen = 0;
  for (const int64_t given : axes) {
    const size_t axis = ValidateAxis(given, extents);
    if ((seen >> axis & 1) != 0) Refuse("duplicate axis ", axis, ": list each axis once");
    seen |= AxisSet{1} << axis;
  }
  return seen;
}

AxisSet NormalizeDims(Words dims, Words extents) {
  const std::optional<AxisSet> axes = TryNormalizeDims(std::ssize(extents), dims);
  if (!axes) {
    for (const int64_t dim : dims) ValidateAxis(dim, extents);  // One of them throws.
  }
  return axes.value_or(0);
}

}  // namespace shapecache::internal
