#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/arena/record.h"

namespace shapecache::internal {

// Counts the headroom in a cache's tables that no pack has used yet. It takes room from other
// requests, so all of it together may have only an eighth of the cache.
//
// Not thread-safe.
class HeadroomBudget {
 public:
  explicit HeadroomBudget(size_t cache_bytes) noexcept : budget_(cache_bytes / 8) {}

  // The most headroom that a new table may have. It is half of what is left, so that a table whose
  // length stops rising leaves some for the others.
  [[nodiscard]] size_t allowance() const noexcept {
    return (budget_ - std::min(budget_, bytes_)) / 2;
  }
  [[nodiscard]] size_t bytes() const noexcept { return bytes_; }

  void AddTable(const Record& table) noexcept { bytes_ += BytesOf(table); }
  void RemoveTable(const Record& table) noexcept { bytes_ -= BytesOf(table); }
  // What a pack uses of an added table is no longer headroom, even after that pack has gone.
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
