#pragma once

#include <algorithm>
#include <cstddef>

namespace shapecache::internal {

// The bytes [begin, end) of the arena. The range is empty unless `begin` is less than `end`.
struct Range {
  size_t begin = 0;
  size_t end = 0;

  [[nodiscard]] constexpr size_t size() const noexcept { return begin < end ? end - begin : 0; }
  [[nodiscard]] constexpr Range Intersect(Range other) const noexcept {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  [[nodiscard]] constexpr bool Overlaps(Range other) const noexcept {
    return Intersect(other).size() > 0;
  }

  friend constexpr bool operator==(Range, Range) = default;
};

// Whether a search returns the lowest or the highest of the places that fit.
enum class Prefer { kLowest, kHighest };

constexpr Prefer Opposite(Prefer prefer) noexcept {
  return prefer == Prefer::kLowest ? Prefer::kHighest : Prefer::kLowest;
}

// Returns the `size` bytes at the preferred end of `range`, which must have that many.
constexpr Range PieceOf(Range range, size_t size, Prefer prefer) noexcept {
  return prefer == Prefer::kLowest ? Range{range.begin, range.begin + size}
                                   : Range{range.end - size, range.end};
}

// Returns the part of `range` that lies beyond `obstacle`, for a search that starts at the
// preferred end.
constexpr Range RangeBeyond(Range obstacle, Range range, Prefer prefer) noexcept {
  return prefer == Prefer::kLowest ? Range{obstacle.end, range.end}
                                   : Range{range.begin, obstacle.begin};
}

}  // namespace shapecache::internal
