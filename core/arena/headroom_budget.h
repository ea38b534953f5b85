#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/arena/record.h"

namespace shapecache::internal {

// Limits the headroom in a cache's offset tables. Headroom is the spare offsets at the end of a
// table, which no pack has used yet (see TableFamily). It takes memory from other requests, so all
// of it together may take only an eighth of the cache.
//
// Not thread-safe.
class HeadroomBudget {
 public:
  explicit HeadroomBudget(size_t cache_bytes) noexcept : budget_(cache_bytes / 8) {}

  // Returns how many bytes of headroom a new table may have. That is half of what is left of the
  // budget, so that a table whose length stops rising leaves some for the others.
  [[nodiscard]] size_t allowance() const noexcept {
    return (budget_ - std::min(budget_, bytes_)) / 2;
  }
  [[nodiscard]] size_t bytes() const noexcept { return bytes_; }

  void AddTable(const Record& table) noexcept { bytes_ += BytesOf(table); }
  void RemoveTable(const Record& table) noexcept { bytes_ -= BytesOf(table); }
  // Notes a new pack, whose table must have been added. The offsets that the pack uses no longer
  // count as headroom, even after the pack has gone.
  void AddPack(const Record& pack) noexcept {
    const Record& table = pack.table();
    const int64_t beyond_pack = std::ssize(table.table_offsets()) - std::ssize(pack.offsets());
    RemoveTable(table);
    table.headroom() = std::min(table.headroom(), beyond_pack);
    AddTable(table);
  }

 private:
  static size_t BytesOf(const Record& table) noexcept { return sizeof(int64_t) * table.headroom(); }

  const size_t budget_;
  size_t bytes_ = 0;
};

}  // namespace shapecache::internal
