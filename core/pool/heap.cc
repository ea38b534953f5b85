#include "core/pool/heap.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <bit>
#include <utility>

#include "core/pool/invariant.h"

namespace shapecache::internal {
namespace {

constexpr uint32_t kFree = 1;
constexpr uint32_t kAfterFree = 2;
constexpr int kFlagBits = 2;

// A list whose blocks may be too small, or set aside, is searched this far and no further.
constexpr int kMaxProbes = 16;

constexpr uint32_t Tag(size_t size, uint32_t flags) {
  return static_cast<uint32_t>(size / kGranule) << kFlagBits | flags;
}

constexpr size_t Quarter(Range range) { return range.size() / 4 / kGranule * kGranule; }

#ifdef __SANITIZE_ADDRESS__
void Poison(ArenaView arena, Range range) {
  ASAN_POISON_MEMORY_REGION(&arena.At<std::byte>(OffsetAt(range.begin)), range.size());
}
void Unpoison(ArenaView arena, Range range) {
  ASAN_UNPOISON_MEMORY_REGION(&arena.At<std::byte>(OffsetAt(range.begin)), range.size());
}
#else
void Poison(ArenaView /*arena*/, Range /*range*/) {}
void Unpoison(ArenaView /*arena*/, Range /*range*/) {}
#endif

}  // namespace

// One granule. Only `tag` is ours while the block is in use.
struct Heap::Block {
  uint32_t tag;
  Offset next;
  Offset previous;
  Offset start;  // In a free block's last granule: lets the block after it find it.
};

Heap::Heap(ArenaView arena, Range range)
    : arena_(arena),
      range_(range),
      middle_begin_(range.begin + Quarter(range)),
      high_begin_(range.end - Quarter(range)) {
  AddFree(range);
}

// The poison would outlast the mapping.
Heap::~Heap() { Unpoison(arena_, range_); }

Range Heap::RangeFor(size_t size) const noexcept {
  return IsLarge(size) ? range_ : Range{range_.begin, high_begin_};
}

// Exact below 64 granules, which covers every shape and pack; then eight classes per doubling.
size_t Heap::ClassOf(size_t size) noexcept {
  const size_t granules = size / kGranule;
  if (granules < 64) return granules;
  const size_t width = std::bit_width(granules);
  return 64 + (width - 7) * 8 + (granules >> (width - 4) & 7);
}

size_t Heap::ZoneOf(size_t position) const noexcept {
  if (position < middle_begin_) return 0;
  return position < high_begin_ ? 1 : 2;
}

Heap::Block& Heap::BlockAt(size_t position) const noexcept {
  return arena_.At<Block>(OffsetAt(position));
}

Range Heap::Extent(size_t position) const noexcept {
  return {position, position + size_t{BlockAt(position).tag >> kFlagBits} * kGranule};
}

size_t Heap::Zone::NextOccupied(size_t size_class) const noexcept {
  for (; size_class < kClassCount; size_class = (size_class / 64 + 1) * 64) {
    const uint64_t rest = occupied[size_class / 64] >> (size_class % 64);
    if (rest != 0) return size_class + std::countr_zero(rest);
  }
  return kClassCount;
}

Offset Heap::Allocate(size_t size) noexcept {
  if (size > range_.size()) return Offset::kNone;
  for (size_t i = 0; i < kZoneCount; ++i) {
    const Offset offset = AllocateIn(zones_[IsLarge(size) ? kZoneCount - 1 - i : i], size);
    if (offset != Offset::kNone) return offset;
  }
  return Offset::kNone;
}

Offset Heap::AllocateIn(const Zone& zone, size_t size) noexcept {
  for (size_t size_class = zone.NextOccupied(ClassOf(size)); size_class < kClassCount;
       size_class = zone.NextOccupied(size_class + 1)) {
    Offset candidate = zone.lists[size_class];
    for (int probe = 0; candidate != Offset::kNone && probe < kMaxProbes; ++probe) {
      const Range free = Extent(BytesTo(candidate));
      candidate = BlockAt(free.begin).next;
      if (free.size() < size) continue;
      const size_t begin = IsLarge(size) ? free.end - size : free.begin;
      const Range piece{begin, begin + size};
      if (piece.end > RangeFor(size).end || piece.Overlaps(set_aside_)) continue;
      Carve(free, piece);
      return OffsetAt(piece.begin);
    }
  }
  return Offset::kNone;
}

void Heap::Carve(Range free, Range piece) noexcept {
  RemoveFree(free);
  Unpoison(arena_, piece);
  BlockAt(piece.begin).tag = Tag(piece.size(), 0);
  if (free.begin < piece.begin) AddFree({free.begin, piece.begin});
  if (piece.end < free.end) AddFree({piece.end, free.end});
  used_bytes_ += piece.size();
}

void Heap::Free(Offset offset) noexcept {
  const Range block = Extent(BytesTo(offset));
  used_bytes_ -= block.size();
  Range free = block;
  if ((BlockAt(free.begin).tag & kAfterFree) != 0) {
    const Range before = Extent(BytesTo(BlockAt(free.begin - kGranule).start));
    RemoveFree(before);
    free.begin = before.begin;
  }
  if (free.end < range_.end && (BlockAt(free.end).tag & kFree) != 0) {
    const Range after = Extent(free.end);
    RemoveFree(after);
    free.end = after.end;
  }
  Poison(arena_, block);
  AddFree(free);
}

void Heap::AddFree(Range free) noexcept {
  Unpoison(arena_, {free.begin, free.begin + kGranule});
  Unpoison(arena_, {free.end - kGranule, free.end});
  Zone& zone = zones_[ZoneOf(free.begin)];
  const size_t size_class = ClassOf(free.size());
  const Offset offset = OffsetAt(free.begin);
  Block& block = BlockAt(free.begin);
  block.tag = Tag(free.size(), kFree);
  block.previous = Offset::kNone;
  block.next = std::exchange(zone.lists[size_class], offset);
  if (block.next != Offset::kNone) arena_.At<Block>(block.next).previous = offset;
  zone.occupied[size_class / 64] |= uint64_t{1} << (size_class % 64);

  BlockAt(free.end - kGranule).start = offset;
  if (free.end < range_.end) BlockAt(free.end).tag |= kAfterFree;
}

void Heap::RemoveFree(Range free) noexcept {
  Zone& zone = zones_[ZoneOf(free.begin)];
  const size_t size_class = ClassOf(free.size());
  const Block& block = BlockAt(free.begin);
  if (block.next != Offset::kNone) arena_.At<Block>(block.next).previous = block.previous;
  if (block.previous != Offset::kNone) {
    arena_.At<Block>(block.previous).next = block.next;
  } else {
    zone.lists[size_class] = block.next;
    if (block.next == Offset::kNone) {
      zone.occupied[size_class / 64] &= ~(uint64_t{1} << (size_class % 64));
    }
  }
  if (free.end < range_.end) BlockAt(free.end).tag &= ~kAfterFree;
}

size_t Heap::Check() const {
  size_t used_blocks = 0;
  size_t free_bytes = 0;
  bool after_free = false;
  for (Range block{0, range_.begin}; block.end != range_.end;) {
    block = Extent(block.end);
    Require(block.size() > 0 && block.end <= range_.end, "blocks tile the heap");
    const uint32_t tag = BlockAt(block.begin).tag;
    const bool free = (tag & kFree) != 0;
    Require(((tag & kAfterFree) != 0) == after_free, "a tag knows if the block before is free");
    Require(!(free && after_free), "free neighbours are merged");
    Require(free || block.end <= RangeFor(block.size()).end, "no small block is in the top zone");
    if (free) free_bytes += block.size();
    if (!free) ++used_blocks;
    after_free = free;
  }
  Require(used_bytes_ + free_bytes == range_.size(), "used bytes are counted exactly");

  for (const Zone& zone : zones_) {
    for (size_t size_class = zone.NextOccupied(0); size_class < kClassCount;
         size_class = zone.NextOccupied(size_class + 1)) {
      for (Offset at = zone.lists[size_class]; at != Offset::kNone;
           at = arena_.At<Block>(at).next) {
        const Range free = Extent(BytesTo(at));
        Require(&zones_[ZoneOf(free.begin)] == &zone && ClassOf(free.size()) == size_class &&
                    free.size() <= free_bytes,
                "a free block is in its own list, once");
        free_bytes -= free.size();
      }
    }
  }
  Require(free_bytes == 0, "every free block is listed");
  return used_blocks;
}

}  // namespace shapecache::internal
