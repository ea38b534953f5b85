#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/pool/arena.h"
#include "core/pool/block.h"
#include "core/pool/held_records.h"
#include "core/pool/store.h"

namespace shapecache::internal {

// The records that a sweep will try to evict.
using Victims = std::vector<Offset>;

// The cursors that go round the heap in address order, as the hand of the CLOCK algorithm does.
//
// Each of the two zones (see Placement) has a hand, which visits its cold records. New records fill
// the holes behind the hand, so they are evicted in the order of their arrival, and freed
// neighbours merge. A third hand does the review: it visits all records, reads and clears their
// bits in the use map, and tells the Ranking which were used. One trip round the heap is a lap.
//
// Not thread-safe. Only the running sweep may call it.
class ClockHands {
 public:
  ClockHands(const Arena& arena, Store& store, const HeldRecords& held)
      : arena_(arena), store_(store), held_(held) {}

  // Returns how many bytes of the heap the caller must pass to Review before a sweep that frees
  // `bytes`. This paces the review at Ranking::kLapsPerHeap.
  [[nodiscard]] size_t ReviewDue(size_t bytes);
  // Moves the review hand over at most 1,024 records and at most `bytes` of the heap. Returns how
  // many bytes it has moved.
  size_t Review(size_t bytes);
  // Returns whether the record is held or has been used, and tells the Ranking if so. It clears the
  // record's bit in the use map.
  bool CheckUse(Store::Access& store, Offset offset);

  // Moves the zone's hand past the next record that is neither held nor recently used, and returns
  // that record. Returns nothing if the zone is empty, or after it has passed 4,096 records that
  // are in use. It considers hot records only if the zone has fewer than `bytes` of cold ones.
  std::optional<Offset> Advance(Store::Access& store, SizeClass zone, size_t bytes = 1);
  [[nodiscard]] size_t position(SizeClass zone) const { return hands_[zone]; }
  void MoveTo(SizeClass zone, size_t position) { hands_[zone] = position; }

  // Chooses about `bytes` of the zone's records outside `spared`, and adds the packs that use them.
  // The records are cold ones if the zone has enough of those.
  [[nodiscard]] Victims TakeCold(SizeClass zone, size_t bytes, Range spared);
  // Chooses about `bytes` of records that are neither held nor referenced, however recently they
  // were used. The result is empty only if there is no such record.
  [[nodiscard]] Victims TakeAny(size_t bytes);

 private:
  const Arena& arena_;
  Store& store_;
  const HeldRecords& held_;
  PerSizeClass<size_t> hands_;
  size_t review_hand_ = arena_.heap().begin;
  size_t review_debt_ = 0;         // Bytes of the heap whose review is overdue.
  uint64_t added_bytes_seen_ = 0;  // Ranking::added_bytes() at the last ReviewDue.
};

}  // namespace shapecache::internal
