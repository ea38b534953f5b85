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

// An ordered set of offsets in one arena, kept as a hierarchical bitmap. Only the pages of the
// bitmap that have had members take memory, which is at most about 1/128 of the arena's size.
// Offsets past the end of the bitmap are ignored, so untrusted values from a lease are safe to
// pass. Apart from Clear, every call takes a few steps, however large the arena is.
//
// Not thread-safe.
class OffsetSet {
 public:
  explicit OffsetSet(size_t arena_size);

  [[nodiscard]] bool Contains(Offset offset) const noexcept;
  // Returns false if `offset` is a member already, or is ignored.
  bool Insert(Offset offset) noexcept;
  void Erase(Offset offset) noexcept;
  void Clear() noexcept;

  // These two return the least and the greatest member in `range`, or nothing if it has none.
  [[nodiscard]] std::optional<Offset> First(Range range) const noexcept {
    const size_t bit = Seek<Prefer::kLowest>(0, (range.begin + kGranule - 1) / kGranule);
    if (bit == kNoBit || bit * kGranule >= range.end) return std::nullopt;
    return static_cast<Offset>(bit);
  }
  [[nodiscard]] std::optional<Offset> Last(Range range) const noexcept;

 private:
  static constexpr size_t kNoBit = SIZE_MAX;

  // Returns the nearest set bit of a level from `bit` on, or kNoBit. It searches upwards for
  // kLowest, and downwards for kHighest.
  template <Prefer prefer>
  [[nodiscard]] size_t Seek(size_t level, size_t bit) const noexcept;

  Mapping memory_;
  // The first level has a bit for each offset. Each further one has a bit for each word of the
  // level before it, which is set if that word is not 0. The last level is one word.
  std::vector<std::span<uint64_t>> levels_;
};

}  // namespace shapecache::internal
