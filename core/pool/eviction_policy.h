#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/arena/record.h"
#include "core/pool/arena.h"
#include "core/pool/offset_set.h"
#include "core/pool/store.h"

namespace shapecache::internal {

using Victims = std::vector<const Record*>;

// Chooses what to evict. Its choices are only proposals: Sweeper makes them safe.
//
// Records earn credit when they are found used, and lose it when they are found idle. A new record
// has none, so a stream of one-off keys evicts itself and not the hot set. To a request for a large
// block, shapes in the heap's low zone do not age, and those that were ever used are out of reach.
//
// Only the running sweep may call it.
class EvictionPolicy {
 public:
  EvictionPolicy(const Arena& arena, const Store& store) : arena_(arena), store_(store) {}

  // CLOCK: moves the hand on, in address order, until it has passed about `bytes` without credit.
  // `size` is the block that room is wanted for. Empty if everything is held.
  Victims Cold(size_t bytes, size_t size, const OffsetSet& held);

  // The run of `size` bytes that is cheapest to empty, if any can be. Visits the whole heap.
  std::optional<Range> CheapestWindow(size_t size, OffsetSet held);
  // The records in `window`, and the packs whose shape or table is in it.
  [[nodiscard]] Victims Occupants(Range window) const;

 private:
  [[nodiscard]] Range ExtentOf(const Record& record) const;
  [[nodiscard]] bool Sheltered(const Record& record, size_t size) const;
  // Brings the record's credit up to date. Returns whether it had none, and was idle.
  bool Age(const Record& record) const;
  // Ages everything, and adds to `fixed` what cannot be evicted.
  void Appraise(size_t size, OffsetSet& fixed) const;

  const Arena& arena_;
  const Store& store_;
  Offset hand_ = Offset::kNone;
  size_t last_window_ = 0;
};

// Calls `visit` with each record from `from` on, in address order and with no lock held, until it
// returns false. Only the running sweep may call it, since nothing else keeps the records alive.
template <typename Visitor>
void WalkRecords(const Store& store, Offset from, Visitor visit) {
  constexpr size_t kRecordsPerLock = 256;
  std::vector<const Record*> records;
  records.reserve(kRecordsPerLock);
  for (std::optional<Offset> next = from; next;) {
    records.clear();
    next = store.Visit(*next, kRecordsPerLock, [&](const Record& r) { records.push_back(&r); });
    for (const Record* record : records) {
      if (!visit(*record)) return;
    }
  }
}

}  // namespace shapecache::internal
