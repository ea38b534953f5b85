#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <vector>

#include "core/pool/arena.h"

namespace shapecache::internal {

// Puts the well-filled parts of the arena on huge pages: large tables, and the shapes, packs and
// nodes of a pool that has many. That spares a table's writer and its readers 511 of 512 page
// faults, and spares a hit among a million keys its TLB misses. A small pool stays on small pages.
//
// It is only advice. Where the kernel refuses, as it does before Linux 6.1, nothing else changes.
//
// Thread-safe.
class HugePages {
 public:
  explicit HugePages(const Arena& arena);

  // Faults in the pages of a table that is about to be filled. A table of kHugePage bytes or more
  // gets huge pages. Calls `progress` after each step.
  void PrepareTable(Range table, const std::function<void()>& progress);

  // Below, "the index" means all that a lookup reads: the roots, the trie nodes and the small
  // records.

  // Call this for each new shape or pack, so that it notices when the index has grown.
  void NoteEntry(Offset entry) noexcept;
  // Whether CoverIndex has work to do, in which case a call to it takes a millisecond or two.
  [[nodiscard]] bool index_due() const noexcept { return index_due_.load(); }
  // Puts up to four more huge pages under the index, if that is due. The index reaches from the
  // start of the arena to the end of `small_zone`, and also takes the arena's last `node_bytes`.
  void CoverIndex(Range small_zone, size_t node_bytes) noexcept;

 private:
  // Asks the kernel for the huge page with this number. Returns false, and does nothing, if it has
  // asked before or if that page does not lie wholly within the arena.
  bool Collapse(size_t page) noexcept;

  const Arena& arena_;
  std::vector<std::atomic<bool>> tried_;  // Has a flag for each whole huge page of the arena.
  std::atomic<bool> index_due_ = false;
  // A new entry on this huge page, or above it, sets `index_due_`.
  std::atomic<size_t> next_index_page_;
};

}  // namespace shapecache::internal
