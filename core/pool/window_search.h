#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "core/pool/clock_hands.h"

namespace shapecache::internal {

// Filling this many bytes of a table takes about as long as a miss on a shape.
inline constexpr size_t kTableBytesPerMiss = 20'000;

// An estimate of what it costs to evict the records in a window. It may cover only the start of the
// window, since an appraisal stops as soon as the window is ruled out.
struct Appraisal {
  size_t worth = 0;  // The sum of Ranking::WorthOf, plus the packs of records that have very many.
  size_t hot_bytes = 0;
  size_t records = 0;
  // The time that it takes to remake the records for which Ranking::IsWanted is true. The unit is
  // one miss on a shape.
  size_t wanted = 0;
  Range last;  // The block of the last record that was appraised.
  // The window has a large table for which Ranking::ShouldYieldToTables is false.
  bool has_live_table = false;
  bool has_many_packs = false;    // It has a shape or a table with too many packs to evict.
  bool in_use_by_daemon = false;  // It has a record that a request is using.
};

// Finds windows for a sweep to empty. A window is a range of the heap that has no held record, and
// that no other sweep has reserved. Placement explains the zones and their boundary, and ClockHands
// the hands.
//
// A search takes time in proportion to the size that it is asked for, to the held records in the
// way, and to the packs of the tables that it has to look at.
//
// Not thread-safe. Only the running sweep may call it.
class WindowSearch {
 public:
  struct Candidate {
    Range window;
    Appraisal appraisal;
  };
  // Returns whether a window costs too much. It is called again after each record, so that an
  // appraisal can stop early.
  using TooCostly = std::function<bool(const Appraisal&)>;

  WindowSearch(const Arena& arena, Store& store, HeldRecords& held, ClockHands& hands)
      : arena_(arena), store_(store), held_(held), hands_(hands) {}

  // Returns the cheapest of up to 16 windows of `size` bytes, which start at the next cold records
  // in the zone for that size. Returns nothing if none of them will do.
  [[nodiscard]] std::optional<Candidate> CheapestInZone(size_t size);
  // Returns the cheapest of up to 16 windows in either zone. They overlap by half, and start from
  // the bottom of the heap for a small size, and from the top for a large one. Returns nothing only
  // if there is no window at all.
  [[nodiscard]] std::optional<Range> CheapestAnywhere(size_t size);
  // Returns a window of `bytes` at or near the boundary, by which `zone` could grow. Returns
  // nothing if there is none, or if `too_costly` rejects it.
  [[nodiscard]] std::optional<Candidate> AtBoundary(SizeClass zone, size_t bytes,
                                                    const TooCostly& too_costly);
  // Returns a window near the small zone's hand for a table of `size` bytes, and for up to `batch`
  // bytes of further ones. It ends before a live table (see Appraisal), and before the record at
  // which `too_costly` rejects it.
  [[nodiscard]] std::optional<Range> AmongSmallRecords(size_t size, size_t batch,
                                                       const TooCostly& too_costly);
  // Returns the block of an evictable record that was left inside the nodes' area when that grew.
  // Nodes can take its room.
  [[nodiscard]] std::optional<Range> RecordAmongNodes();
  // Returns the highest window for one chunk of nodes in Placement::RangeForNodes.
  [[nodiscard]] std::optional<Candidate> BesideNodes();

  // Returns about `limit` of the records that must be evicted to empty `window`: those in it, and
  // the packs that use them.
  [[nodiscard]] Victims Occupants(Range window, size_t limit) const;

 private:
  // Returns a window of `least` to `most` bytes near the small zone's next cold record.
  [[nodiscard]] std::optional<Range> UnheldAtSmallHand(size_t least, size_t most);
  [[nodiscard]] std::optional<Range> FindWindow(size_t size, Range within, Prefer prefer);
  // Appraises `window` for a request of that size class. If the request is large, a record for
  // which Ranking::ShouldYieldToTables is true counts as cold.
  [[nodiscard]] Appraisal Appraise(Range window, SizeClass request, const TooCostly& too_costly);

  const Arena& arena_;
  Store& store_;
  HeldRecords& held_;
  ClockHands& hands_;
};

}  // namespace shapecache::internal
