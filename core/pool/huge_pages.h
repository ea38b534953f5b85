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

  // Call before a table is filled. Calls `progress` after each step.
  void PrepareTable(Range table, const std::function<void()>& progress);

  // The index here is all that a hit reads: roots, nodes and small records.

  // Call for each new shape or pack.
  void NoteEntry(Offset entry) noexcept;
  // Whether CoverIndex has work to do. It takes a millisecond or two.
  [[nodiscard]] bool index_due() const noexcept { return index_due_.load(); }
  // `small_zone` ends where the small records do.
  void CoverIndex(Range small_zone, size_t node_bytes) noexcept;

 private:
  // Returns false if that page has been tried before.
  bool Collapse(size_t page) noexcept;

  const Arena& arena_;
  std::vector<std::atomic<bool>> tried_;  // For each whole huge page of the arena.
  std::atomic<bool> index_due_ = false;
  std::atomic<size_t> next_index_page_;  // An entry that lies this high makes the index due.
};

}  // namespace shapecache::internal
