// How packs share offset tables, in the pool and in private copies alike.
//
// A table depends only on a pack's outer axes, and a shorter outermost extent gives a prefix of a
// longer one. The tables that differ only in that extent are a family. A cache indexes them by
// family and by the bit width of their count, and has the longest of each width.
//
// 1. A pack takes a table only if it is less than eight times what the pack needs, so a tiny pack
//    never keeps a huge table alive.
// 2. A table that replaces an outgrown one is at least twice as long, unless the HeadroomBudget
//    runs low. So while only the outermost extent rises, all of a family's tables take less than
//    four times its last request.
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

// The family of one pack's table. A `find` looks a key up in a cache's index, and returns a pointer
// of any kind to a table's Record, which is null if the key is absent.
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

  // A table that the pack may use, or null.
  template <typename Find>
  auto FindUsable(Find find) {
    for (int64_t width = WidthOf(needed()); width <= WidthOf(needed()) + kWiderBits; ++width) {
      auto table = find(KeyOfWidth(width));
      if (table && std::ssize(table->table_offsets()) >= needed()) return table;
    }
    return decltype(find(Key()))();
  }

  // How many offsets a new table should have: those needed, and if the pack has outgrown a table,
  // up to `max_headroom_bytes` more.
  template <typename Find>
  int64_t CountToBuild(Find find, size_t max_headroom_bytes) {
    // Twice a narrower table is less than the pack needs anyway.
    for (const int64_t width : {WidthOf(needed()), WidthOf(needed()) - 1}) {
      const auto table = find(KeyOfWidth(width));
      if (table) {
        const int64_t outgrown = std::ssize(table->table_offsets());
        return outgrown < needed() ? Clamp(2 * outgrown, max_headroom_bytes) : needed();
      }
    }
    return needed();
  }

  // Lowers `wanted` to whole rows within that headroom, but never below `needed()`.
  [[nodiscard]] int64_t Clamp(int64_t wanted, size_t max_headroom_bytes) const noexcept;

  // Writes the offsets of a table whose count is `needed()`, or came from one of the two above.
  void Fill(std::span<int64_t> table, std::atomic<uint64_t>* progress = nullptr) const noexcept;

 private:
  static constexpr int64_t kWiderBits = 2;

  static int64_t WidthOf(int64_t count) noexcept {
    return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(count)));
  }
  Key KeyOfWidth(int64_t width) noexcept {
    words_[0] = width;
    return {.kind = Kind::kTable, .words = {words_.data(), 2 * plan_.outer.size()}};
  }
  // The offsets for each step along the outermost axis. The pack must have some.
  [[nodiscard]] int64_t row() const noexcept { return needed() / plan_.outer.front().extent; }

  const TadPlan& plan_;
  // The outer axes, with a bit width in place of the outermost extent.
  std::array<int64_t, 2 * kMaxRank> words_;
};

}  // namespace shapecache::internal
