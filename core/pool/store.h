#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/arena/headroom_budget.h"
#include "core/arena/record.h"
#include "core/os/mutex.h"
#include "core/pool/arena.h"
#include "core/pool/heap.h"
#include "core/pool/offset_set.h"
#include "core/pool/record_ref.h"
#include "core/pool/unshared_bytes.h"
#include "shapecache/stats.h"

namespace shapecache::internal {

enum class DropCause { kEviction, kClear };

// The records that exist, and their exact count and size.
//
// Thread-safe, under one lock that is taken after a stripe's.
class Store {
 public:
  struct Usage {
    CacheStats shapes;  // Without hits and misses, as is `tads`.
    CacheStats tads;
    UnsharedBytes unshared;
    size_t heap_bytes = 0;
  };

  explicit Store(const Arena& arena);

  // Allocates `size` bytes and has `init` write a record there. Empty if there is no room.
  template <std::invocable<Record&> Init>
  RecordRef Create(size_t size, Init init) {
    const MutexLock lock(mutex_);
    const Offset offset = heap_.Allocate(size);
    if (offset == Offset::kNone) return {};
    auto& record = arena_.view().At<Record>(offset);
    init(record);
    Admit(record);
    return RecordRef(record);
  }

  // `record` is unlinked and nobody holds it. Only a sweep calls this, so a sweep may keep pointers
  // to records with no lock.
  void Free(const Record& record, DropCause cause);

  // Calls `visit`, under the lock, for up to `limit` records from `from` on, in address order.
  // Returns where to go on, or nothing at the end.
  template <std::invocable<const Record&> Visitor>
  std::optional<Offset> Visit(Offset from, size_t limit, Visitor visit) const {
    const MutexLock lock(mutex_);
    std::optional<Offset> next = live_.Next(from);
    for (; next && limit > 0; --limit) {
      visit(arena_.view().At<Record>(*next));
      next = live_.Next(OffsetAt(BytesTo(*next) + kGranule));
    }
    return next;
  }

  // The bytes of the records at `offsets`, with their shapes and tables, leaving out those in
  // `counted` and adding the rest to it. An offset at which no record starts is ignored.
  size_t BytesOf(std::span<const Offset> offsets, OffsetSet& counted) const;

  // See Heap.
  void SetAside(Range range);
  [[nodiscard]] Range RangeFor(size_t size) const noexcept { return heap_.RangeFor(size); }
  [[nodiscard]] Range low_zone() const noexcept { return heap_.low_zone(); }

  [[nodiscard]] Usage usage() const;
  // See HeadroomBudget.
  [[nodiscard]] size_t headroom_allowance() const;

  // Throws std::logic_error unless the heap, the counts and the references agree with the records.
  // No RecordRef may exist.
  void Check() const;

 private:
  void Admit(const Record& record) SC_REQUIRES(mutex_);

  const Arena& arena_;
  mutable Mutex mutex_;
  Heap heap_;  // Guarded by `mutex_`, apart from its ranges, which never change.
  OffsetSet live_ SC_GUARDED_BY(mutex_);
  Usage usage_ SC_GUARDED_BY(mutex_);
  HeadroomBudget headroom_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
