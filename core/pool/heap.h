#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/arena/layout.h"
#include "core/pool/arena.h"

namespace shapecache::internal {

// Allocates the arena's records: segregated fit, with boundary tags that merge free neighbours.
//
// Small blocks are placed low and large ones high, and small ones never enter the top quarter. So
// however many shapes are held, and wherever they lie, they cannot fragment that room for tables.
//
// Not thread-safe. All state but the list heads is inside the blocks.
// Invariants:
// 1. Blocks tile the range. The first four bytes of each are its tag, which its user leaves alone.
// 2. No two free blocks are adjacent.
// 3. A free block is in the list for its size and for the zone that it starts in.
// 4. Under AddressSanitizer, freed bytes are poisoned, apart from the granules that the heap uses.
class Heap {
 public:
  Heap(ArenaView arena, Range range);
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  static constexpr bool IsLarge(size_t size) noexcept { return size > 4096; }

  // Where a block of this size may lie.
  [[nodiscard]] Range RangeFor(size_t size) const noexcept;
  // The bottom quarter, which small blocks fill first.
  [[nodiscard]] Range low_zone() const noexcept { return {range_.begin, middle_begin_}; }

  // `size` is a positive multiple of kGranule. Returns kNone if no free block fits.
  [[nodiscard]] Offset Allocate(size_t size) noexcept;
  void Free(Offset offset) noexcept;

  // Allocate leaves `range` alone until the next call, so that a sweep can empty it.
  void SetAside(Range range) noexcept { set_aside_ = range; }

  [[nodiscard]] size_t used_bytes() const noexcept { return used_bytes_; }

  // Returns the number of blocks in use. Throws std::logic_error if an invariant is broken.
  [[nodiscard]] size_t Check() const;

 private:
  struct Block;

  static constexpr size_t kZoneCount = 3;
  static constexpr size_t kClassCount = 256;

  struct Zone {
    std::array<Offset, kClassCount> lists{};
    std::array<uint64_t, kClassCount / 64> occupied{};

    // The first class from `size_class` on whose list is not empty, or kClassCount.
    [[nodiscard]] size_t NextOccupied(size_t size_class) const noexcept;
  };

  static size_t ClassOf(size_t size) noexcept;
  [[nodiscard]] size_t ZoneOf(size_t position) const noexcept;
  [[nodiscard]] Block& BlockAt(size_t position) const noexcept;
  [[nodiscard]] Range Extent(size_t position) const noexcept;

  Offset AllocateIn(const Zone& zone, size_t size) noexcept;
  void Carve(Range free, Range piece) noexcept;
  void AddFree(Range free) noexcept;
  void RemoveFree(Range free) noexcept;

  const ArenaView arena_;
  const Range range_;
  const size_t middle_begin_;
  const size_t high_begin_;
  Range set_aside_;
  size_t used_bytes_ = 0;
  std::array<Zone, kZoneCount> zones_;
};

}  // namespace shapecache::internal
