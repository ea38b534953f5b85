#pragma once

#include <algorithm>
#include <cstddef>

namespace shapecache::internal {

// A run of bytes in the arena. It is empty unless `begin` is less than `end`.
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

// Which of the places that fit a search returns.
enum class Prefer { kLowest, kHighest };

constexpr Prefer Opposite(Prefer prefer) noexcept {
  return prefer == Prefer::kLowest ? Prefer::kHighest : Prefer::kLowest;
}

// The `size` bytes at the preferred end of `range`, which has that many.
constexpr Range PieceOf(Range range, size_t size, Prefer prefer) noexcept {
  return prefer == Prefer::kLowest ? Range{range.begin, range.begin + size}
                                   : Range{range.end - size, range.end};
}

// What a search has left of `range` once it has come up against `obstacle`.
constexpr Range Past(Range obstacle, Range range, Prefer prefer) noexcept {
  return prefer == Prefer::kLowest ? Range{obstacle.end, range.end}
                                   : Range{range.begin, obstacle.begin};
}

}  // namespace shapecache::internal
