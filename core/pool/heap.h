#pragma once

#include <cstddef>
#include <optional>

#include "core/arena/layout.h"
#include "core/pool/range.h"

namespace shapecache::internal {

// Keeps track of the free bytes in a range of the arena. A maximal run of them is a hole.
//
// The holes form a treap that is ordered by address, in which each node stores the size of the
// largest hole in its subtree. So it takes logarithmic time to find the lowest or the highest place
// that fits, within any range. A hole keeps its node in its first granule, and bytes that are in
// use need no header.
//
// Not thread-safe. All sizes and addresses are multiples of kGranule.
// Under AddressSanitizer, freed bytes are poisoned, apart from the treap's nodes.
class Heap {
 public:
  Heap(ArenaView arena, Range range);
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  // Returns a free piece of `size` bytes inside `within`, if there is one. `size` must not be 0.
  [[nodiscard]] std::optional<Range> Find(size_t size, Range within, Prefer prefer) const noexcept;
  // Allocates `piece`, which must be free.
  void Take(Range piece) noexcept;
  // `piece` must have been taken.
  void Free(Range piece) noexcept;

  [[nodiscard]] size_t free_bytes() const noexcept { return free_bytes_; }
  // Takes time in proportion to the holes in `range`.
  [[nodiscard]] size_t FreeBytesIn(Range range) const noexcept { return SumIn(root_, range); }

  // Throws std::logic_error unless the holes are in order, do not touch, and add up to
  // free_bytes().
  void Check() const;

 private:
  struct Hole;

  [[nodiscard]] Hole& HoleAt(Offset hole) const noexcept;
  [[nodiscard]] Range ExtentOf(Offset hole) const noexcept;
  [[nodiscard]] size_t LargestIn(Offset tree) const noexcept;
  [[nodiscard]] std::optional<Range> HoleAround(size_t position) const noexcept;
  [[nodiscard]] std::optional<Range> FindIn(Offset tree, size_t size, Range within,
                                            Prefer prefer) const noexcept;

  [[nodiscard]] size_t SumIn(Offset tree, Range range) const noexcept;

  void Add(Range hole) noexcept;
  void Remove(Range hole) noexcept;
  // Each of these returns the new root of the tree that it has changed.
  Offset Insert(Offset tree, Offset hole) noexcept;
  Offset Erase(Offset tree, Offset hole) noexcept;
  Offset Join(Offset lower, Offset higher) noexcept;
  Offset Refresh(Offset tree) noexcept;

  // Checks a subtree, which must lie within `bounds`, and returns the total size of its holes.
  [[nodiscard]] size_t CheckTree(Offset tree, Range bounds) const;

  const ArenaView arena_;
  const Range range_;
  Offset root_ = Offset::kNone;
  size_t free_bytes_ = 0;
};

}  // namespace shapecache::internal
