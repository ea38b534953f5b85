#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "core/pool/hands.h"

namespace shapecache::internal {

// Filling this much of a table takes as long as a miss on a shape.
inline constexpr size_t kTableBytesPerMiss = 20'000;

// What it takes to empty a window.
struct Appraisal {
  size_t worth = 0;  // The sum of Ranking::WorthOf.
  size_t hot_bytes = 0;
  size_t records = 0;
  size_t wanted = 0;  // What those of Ranking::IsWanted cost to make again, in misses on a shape.
  Range last;         // The block at which the appraisal ended.
  bool has_live_table = false;    // A large one, for which Ranking::IsOutlivedByTables is false.
  bool has_many_packs = false;    // It has a shape or a table whose packs are too many to evict.
  bool in_use_by_daemon = false;  // It has a record that a request is using.
};

// Finds windows: pieces of the heap that have no held record, and that no other sweep has reserved.
//
// A search takes time in proportion to the size that it is asked for, to the held records in the
// way, and to the packs of the tables that it has to look at. Only the running sweep may call it.
class WindowSearch {
 public:
  struct Candidate {
    Range window;
    Appraisal appraisal;
  };
  // It is asked again after each record of a window, so that an appraisal can stop early.
  using TooDear = std::function<bool(const Appraisal&)>;

  WindowSearch(const Arena& arena, Store& store, HeldRecords& held, Hands& hands)
      : arena_(arena), store_(store), held_(held), hands_(hands) {}

  // Tries windows that start at the next cold records of the size's own zone.
  [[nodiscard]] std::optional<Candidate> CheapestInZone(size_t size);
  // Tries windows that overlap by half, from that zone's end of the heap on. Returns nothing only
  // if there is no window at all.
  [[nodiscard]] std::optional<Range> CheapestAnywhere(size_t size);
  // The window by which `zone` would grow, unless that is too dear.
  [[nodiscard]] std::optional<Candidate> AtBoundary(SizeClass zone, size_t bytes,
                                                    const TooDear& too_dear);
  // A window near the small zone's hand for a table, and for up to `batch` bytes of further ones.
  // It ends before a live table, and before it gets too dear.
  [[nodiscard]] std::optional<Range> AmongSmallRecords(size_t size, size_t batch,
                                                       const TooDear& too_dear);
  // A record that the nodes have passed, and whose room they can take.
  [[nodiscard]] std::optional<Range> RecordAmongNodes();
  // The window by which the nodes would grow.
  [[nodiscard]] std::optional<Candidate> BesideNodes();

  // About `limit` of the records that have to go for `window` to be empty.
  [[nodiscard]] Victims Occupants(Range window, size_t limit) const;

 private:
  // A range of `least` to `most` bytes near the small zone's next cold record, with nothing held.
  [[nodiscard]] std::optional<Range> UnheldAtSmallHand(size_t least, size_t most);
  [[nodiscard]] std::optional<Range> FindWindow(size_t size, Range within, Prefer prefer);
  // For a large request, what Ranking::IsOutlivedByTables counts as cold.
  [[nodiscard]] Appraisal Appraise(Range window, SizeClass request, const TooDear& too_dear);

  const Arena& arena_;
  Store& store_;
  HeldRecords& held_;
  Hands& hands_;
};

}  // namespace shapecache::internal
