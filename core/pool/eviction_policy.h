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

// Chooses what to evict. Its choices are only proposals: Sweeper makes them safe.
//
// Each zone has a hand, which goes round its cold records in address order. New records fill the
// holes behind the hand, so they are evicted in the order of their arrival, and freed neighbours
// merge. A third hand reviews all records, and reports their uses to the Ranking.
//
// A call takes time in proportion to the bytes that it is asked for, to the held records in the
// way, and to the packs of the tables that it has to look at. Only the running sweep may call it.
class EvictionPolicy {
 public:
  // One sweep's work.
  struct Plan {
    Range window;    // The request fits once this is empty. It has no held record.
    Victims others;  // Cold records elsewhere, which make room for the requests that follow.
  };

  EvictionPolicy(const Arena& arena, Store& store, HeldRecords& held)
      : arena_(arena), store_(store), held_(held) {}

  // How many bytes of the heap are due for review before a sweep that frees `bytes`.
  [[nodiscard]] size_t ReviewDue(size_t bytes);
  // Reviews some hundreds of records, in up to `bytes` of the heap. Returns how far it went.
  size_t Review(size_t bytes);

  // These return nothing if held records leave no room. They free about `batch` bytes, or `size` if
  // that is more.
  [[nodiscard]] std::optional<Plan> PlanForBlock(size_t size, size_t batch);
  [[nodiscard]] std::optional<Plan> PlanForNodes(size_t batch);

  // About `limit` of the records that have to go for `window` to be empty.
  [[nodiscard]] Victims Occupants(Range window, size_t limit) const;

 private:
  // What it takes to empty a window.
  struct Appraisal {
    size_t worth = 0;
    size_t hot_bytes = 0;
    size_t records = 0;
    size_t reused = 0;  // Its hot records that have been used since they were added.
    std::optional<Range> with_many_packs;  // A shape or a table that very many packs use.
    bool has_obstacle = false;             // It has a record that the daemon is using.
  };

  struct Candidate {
    Range window;
    Appraisal appraisal;
  };

  // The window at the boundary, for a zone that should grow.
  [[nodiscard]] std::optional<Plan> PlanToGrow(SizeClass zone, size_t bytes);
  // The same for a table, if hardly any record there has been used.
  [[nodiscard]] std::optional<Plan> PlanOverUnusedRecords(size_t size);
  // The nearest one that can be emptied. Returns nothing if `too_dear` holds for that one.
  template <typename TooDear>
  [[nodiscard]] std::optional<Candidate> WindowAtBoundary(SizeClass zone, size_t bytes,
                                                          TooDear too_dear);
  // A table that the nodes have passed, and whose room they can take.
  [[nodiscard]] std::optional<Range> TableAmongNodes();
  [[nodiscard]] std::optional<Candidate> CheapestInZone(size_t size);
  [[nodiscard]] std::optional<Range> CheapestAnywhere(size_t size);
  [[nodiscard]] std::optional<Range> FindWindow(size_t size, Range within, Prefer prefer);
  // It stops early once `enough` returns true.
  template <typename Enough>
  [[nodiscard]] Appraisal Appraise(Range window, Enough enough);

  // Moves the zone's hand past the next record that is not in use, and returns that record. It
  // gives up after some thousands that are.
  std::optional<Offset> AdvanceHand(Store::Access& store, SizeClass zone);
  [[nodiscard]] Victims TakeCold(SizeClass zone, size_t bytes, Range spared);
  // Records that are not held, used or not. Empty only if there are none.
  [[nodiscard]] Victims TakeAny(size_t bytes);
  // Returns whether the record is held or has been used, and tells the Ranking if so.
  bool CheckUse(Store::Access& store, Offset offset);

  const Arena& arena_;
  Store& store_;
  HeldRecords& held_;
  PerSizeClass<size_t> hands_;
  size_t review_hand_ = arena_.heap().begin;
  size_t review_debt_ = 0;
  uint64_t added_bytes_seen_ = 0;
};

}  // namespace shapecache::internal
