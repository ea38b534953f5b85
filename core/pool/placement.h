#pragma once

#include <cstddef>
#include <optional>

#include "core/pool/block.h"
#include "core/pool/heap.h"
#include "core/pool/reservations.h"

namespace shapecache::internal {

// Decides where in the heap the trie nodes and the records go.
//
//   | small zone →      boundary              ← large zone →      ← nodes |
//   0                                                5/6          31/32   1
//
// Records cannot move, so one small held record can split the gap that a large table needs. Each
// SizeClass therefore has a zone of its own, and the two zones grow towards each other. The large
// zone never has less than a twentieth of the heap. The boundary between them moves with demand. It
// may leave a record on the wrong side, which stays there until it is evicted.
//
// Memory that has been a node can never be anything else (see TrieReader). So only the top 1/32 of
// the heap is set aside for nodes at first. They take more as they need it, up to a sixth of the
// heap. Tables may use the rest of that sixth, but try other places first.
//
// Not thread-safe.
class Placement {
 public:
  static constexpr size_t kNodeChunkBytes = 512;

  Placement(ArenaView arena, Range heap);

  // These two return nothing if there is no room.
  [[nodiscard]] std::optional<Range> Allocate(size_t size) noexcept;
  [[nodiscard]] std::optional<Range> AllocateNodeChunk() noexcept;
  void Free(Range block) noexcept;

  // Returns the range in which a new block of that class may lie.
  [[nodiscard]] Range RangeFor(SizeClass size_class) const noexcept;
  // Returns the range into which the nodes' area may still grow.
  [[nodiscard]] Range RangeForNodes() const noexcept { return {nodes_limit_, nodes_begin_}; }
  // Returns the part of RangeFor that is on that class's side of the boundary.
  [[nodiscard]] Range zone(SizeClass size_class) const noexcept;
  // These two extend the class's zone, or the nodes' area, to include `window`. Records that are in
  // the window stay until they are evicted.
  void ExtendZone(SizeClass size_class, Range window) noexcept;
  void ExtendNodes(Range window) noexcept;
  // Extends the nodes' area by a quarter before that is needed, within its limit. Returns false,
  // and does nothing, if that would leave too little room for the small records that exist.
  [[nodiscard]] bool ExtendNodesAhead() noexcept;

  [[nodiscard]] Reservations& reservations() noexcept { return reservations_; }

  [[nodiscard]] size_t used_bytes(SizeClass size_class) const noexcept { return used_[size_class]; }
  [[nodiscard]] size_t free_bytes() const noexcept { return heap_.free_bytes(); }
  // Returns the free bytes in that class's zone.
  [[nodiscard]] size_t free_bytes(SizeClass size_class) const noexcept;

  [[nodiscard]] bool HasFreeBytes(Range range) const noexcept {
    return heap_.Find(kGranule, range, Prefer::kLowest).has_value();
  }
  // Throws std::logic_error unless the holes, the blocks and the nodes add up to the heap.
  void Check() const;

 private:
  [[nodiscard]] std::optional<Range> Find(size_t size, Range within, Prefer prefer) const noexcept;
  [[nodiscard]] std::optional<Range> FindSmall(size_t size) const noexcept;
  [[nodiscard]] std::optional<Range> FindLarge(size_t size) const noexcept;
  // Returns the address from which large blocks of this size are placed downwards.
  [[nodiscard]] size_t TopFor(size_t size) const noexcept;
  void Take(Range piece) noexcept;
  void MoveBoundary(size_t boundary) noexcept;

  const Range range_;
  const size_t nodes_limit_;  // The nodes' area never extends below this.
  const size_t least_large_zone_;
  size_t nodes_begin_;  // The start of the nodes' area. No new record goes above this.
  size_t boundary_;
  size_t free_below_boundary_ = 0;
  size_t node_bytes_ = 0;
  PerSizeClass<size_t> used_;
  Heap heap_;
  Reservations reservations_;
};

}  // namespace shapecache::internal
