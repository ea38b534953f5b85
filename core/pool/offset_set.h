#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/arena/layout.h"
#include "core/os/mapping.h"
#include "core/pool/range.h"

namespace shapecache::internal {

// An ordered set of offsets in one arena. It takes memory only around its members, and at most
// about 1/128 of the arena's size. Offsets past the arena are never members, so a lease's values
// can be given as they are. Apart from Clear, every call takes a few steps, however large the
// arena.
//
// Not thread-safe.
class OffsetSet {
 public:
  explicit OffsetSet(size_t arena_size);

  [[nodiscard]] bool Contains(Offset offset) const noexcept;
  // Returns whether that added a member.
  bool Insert(Offset offset) noexcept;
  void Erase(Offset offset) noexcept;
  void Clear() noexcept;

  // The least and the greatest member in `range`.
  [[nodiscard]] std::optional<Offset> First(Range range) const noexcept {
    const size_t bit = Seek<Prefer::kLowest>(0, (range.begin + kGranule - 1) / kGranule);
    if (bit == kNoBit || bit * kGranule >= range.end) return std::nullopt;
    return static_cast<Offset>(bit);
  }
  [[nodiscard]] std::optional<Offset> Last(Range range) const noexcept;

 private:
  static constexpr size_t kNoBit = SIZE_MAX;

  // The nearest set bit of a level from `bit` on, upwards for kLowest and downwards for kHighest.
  template <Prefer prefer>
  [[nodiscard]] size_t Seek(size_t level, size_t bit) const noexcept;

  Mapping memory_;
  // The first level has a bit for each offset. Each further one has a bit for each word of the
  // level before it, which is set if that word is not 0. The last level is one word.
  std::vector<std::span<uint64_t>> levels_;
};

}  // namespace shapecache::internal
