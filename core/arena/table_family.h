// How packs share offset tables, in the pool and in private copies alike.
//
// A table depends only on a pack's outer axes (see TadPlan), and a shorter outermost extent gives a
// prefix of a longer one's table. The tables that differ only in that extent are a family. A
// table's width is the bit width of its number of offsets. A cache indexes tables by family and
// width, and its index has the longest table of each width. A table may have headroom, which is
// spare offsets at its end for longer packs to come.
//
// Invariants:
// 1. A pack takes a table only if that is less than eight times as long as the pack needs, so a
//    tiny pack never keeps a huge table alive.
// 2. A table that replaces an outgrown one is at least twice as long, unless the HeadroomBudget
//    runs low. So while only the outermost extent rises, all of a family's tables together take
//    less than four times as much as its last request needs.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/arena/record.h"
#include "core/shape/tad_plan.h"

namespace shapecache::internal {

// Finds, sizes and fills the table for one pack. A `find` argument looks a key up in a cache's
// index. It returns a raw or smart pointer to the table's Record, which is null if the key is
// absent.
class TableFamily {
 public:
  // `plan` must outlive this.
  explicit TableFamily(const TadPlan& plan) noexcept;

  // The number of offsets that the pack needs.
  [[nodiscard]] int64_t needed() const noexcept { return plan_.count; }

  // The key of the table with `count` offsets. It is valid until the next call on this family.
  [[nodiscard]] Key KeyFor(int64_t count) noexcept { return KeyOfWidth(WidthOf(count)); }
  [[nodiscard]] size_t SizeFor(int64_t count) noexcept {
    return Record::SizeFor(KeyFor(count), count);
  }

  // Returns a table that the pack may use, or null.
  template <typename Find>
  auto FindUsable(Find find) {
    for (int64_t width = WidthOf(needed()); width <= WidthOf(needed()) + kWiderBits; ++width) {
      auto table = find(KeyOfWidth(width));
      if (table && std::ssize(table->table_offsets()) >= needed()) return table;
    }
    return decltype(find(Key()))();
  }

  // Returns how many offsets a new table should have. That is `needed()`, plus up to
  // `max_headroom_bytes` of headroom if the pack has outgrown an existing table.
  template <typename Find>
  int64_t CountToBuild(Find find, size_t max_headroom_bytes) {
    // Only these widths matter: twice the length of a narrower table is less than the pack needs.
    for (const int64_t width : {WidthOf(needed()), WidthOf(needed()) - 1}) {
      const auto table = find(KeyOfWidth(width));
      if (table) {
        const int64_t outgrown = std::ssize(table->table_offsets());
        return outgrown < needed() ? Clamp(2 * outgrown, max_headroom_bytes) : needed();
      }
    }
    return needed();
  }

  // Lowers the count `wanted` to a whole number of rows with at most `max_headroom_bytes` of
  // headroom, but never below `needed()`. A row is the offsets of one step along the outermost
  // axis. Returns `needed()` if the further offsets would overflow.
  [[nodiscard]] int64_t Clamp(int64_t wanted, size_t max_headroom_bytes) const noexcept;

  // Writes the offsets. The size of `table` must be `needed()`, or a result of CountToBuild or
  // Clamp. See FillOffsets for `progress`.
  void Fill(std::span<int64_t> table, std::atomic<uint64_t>* progress = nullptr) const noexcept;

 private:
  // A usable table is at most this many bits wider than `needed()`, which gives invariant 1.
  static constexpr int64_t kWiderBits = 2;

  static int64_t WidthOf(int64_t count) noexcept {
    return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(count)));
  }
  Key KeyOfWidth(int64_t width) noexcept {
    words_[0] = width;
    return {.kind = Kind::kTable, .words = {words_.data(), 2 * plan_.outer.size()}};
  }
  // Returns the number of offsets in a row. `needed()` must not be 0.
  [[nodiscard]] int64_t row() const noexcept { return needed() / plan_.outer.front().extent; }

  const TadPlan& plan_;
  // The words of the key: the extent and stride of each outer axis, with the table's width in place
  // of the outermost extent.
  std::array<int64_t, 2 * kMaxRank> words_;
};

}  // namespace shapecache::internal
