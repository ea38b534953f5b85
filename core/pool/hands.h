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

using Victims = std::vector<Offset>;

// The cursors that go round the heap in address order, as the hand of the CLOCK algorithm does.
//
// Each zone has a hand, which visits its cold records. New records fill the holes behind the hand,
// so they are evicted in the order of their arrival, and freed neighbours merge. A third hand
// reviews all records, and reports their uses to the Ranking.
//
// Only the running sweep may call it.
class Hands {
 public:
  Hands(const Arena& arena, Store& store, const HeldRecords& held)
      : arena_(arena), store_(store), held_(held) {}

  // How many bytes of the heap are due for review before a sweep that frees `bytes`.
  [[nodiscard]] size_t ReviewDue(size_t bytes);
  // Reviews some hundreds of records, in up to `bytes` of the heap. Returns how far it went.
  size_t Review(size_t bytes);
  // Returns whether the record is held or has been used, and tells the Ranking if so.
  bool CheckUse(Store::Access& store, Offset offset);

  // Moves the zone's hand past the next record that is not in use, and returns that record. It
  // gives up after some thousands that are. It stops at hot ones only if fewer than `bytes` are
  // cold.
  std::optional<Offset> Advance(Store::Access& store, SizeClass zone, size_t bytes = 1);
  [[nodiscard]] size_t position(SizeClass zone) const { return hands_[zone]; }
  void MoveTo(SizeClass zone, size_t position) { hands_[zone] = position; }

  // About `bytes` of the zone's records outside `spared`, with their packs. They are cold if it has
  // that many cold ones.
  [[nodiscard]] Victims TakeCold(SizeClass zone, size_t bytes, Range spared);
  // Records that are not held, used or not. Empty only if there are none.
  [[nodiscard]] Victims TakeAny(size_t bytes);

 private:
  const Arena& arena_;
  Store& store_;
  const HeldRecords& held_;
  PerSizeClass<size_t> hands_;
  size_t review_hand_ = arena_.heap().begin;
  size_t review_debt_ = 0;
  uint64_t added_bytes_seen_ = 0;
};

}  // namespace shapecache::internal
