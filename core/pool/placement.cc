#include "core/pool/placement.h"

#include <algorithm>

#include "core/pool/invariant.h"

namespace shapecache::internal {
namespace {

constexpr size_t PartOf(Range heap, size_t parts) {
  return heap.size() / parts / Placement::kNodeChunkBytes * Placement::kNodeChunkBytes;
}

}  // namespace

Placement::Placement(ArenaView arena, Range heap)
    : range_(heap),
      // Shapes of rank 1 need the most nodes, nearly a fifth of what they take in all.
      nodes_limit_(heap.end - PartOf(heap, 6)),
      least_large_zone_(PartOf(heap, 20)),
      nodes_begin_(heap.end - PartOf(heap, 32)),
      boundary_(heap.begin),
      heap_(arena, heap) {}

std::optional<Range> Placement::Allocate(size_t size) noexcept {
  const SizeClass size_class = SizeClassOf(size);
  const bool small = size_class == SizeClass::kSmall;
  const std::optional<Range> block = small ? FindSmall(size) : FindLarge(size);
  if (!block) return std::nullopt;
  Take(*block);
  used_[size_class] += size;
  if (small || block->end >= boundary_) ExtendZone(size_class, *block);
  return block;
}

std::optional<Range> Placement::FindSmall(size_t size) const noexcept {
  // A small record stays out of the holes between tables, unless the large zone is mostly empty.
  const bool roomy = free_bytes(SizeClass::kLarge) > zone(SizeClass::kLarge).size() / 2;
  const Range within{0, roomy ? SIZE_MAX : boundary_ + size};
  return Find(size, RangeFor(SizeClass::kSmall).Intersect(within), Prefer::kLowest);
}

std::optional<Range> Placement::FindLarge(size_t size) const noexcept {
  std::optional<Range> block = Find(size, {boundary_, TopFor(size)}, Prefer::kHighest);
  if (!block) block = Find(size, zone(SizeClass::kLarge), Prefer::kLowest);
  // A table takes any hole rather than evict. Among small records it does them no harm.
  if (!block) block = Find(size, RangeFor(SizeClass::kLarge), Prefer::kHighest);
  return block;
}

// Starting below the nodes' sixth splits the free space. Where that would leave room for one huge
// table less, they start just high enough for it.
size_t Placement::TopFor(size_t size) const noexcept {
  if (size <= range_.size() / 16) return nodes_limit_;
  const size_t bottom = boundary_ + PartOf(range_, 128);  // Their packs need room too.
  const size_t in_one_piece = Range{bottom, nodes_begin_}.size() / size;
  const size_t in_two = Range{bottom, nodes_limit_}.size() / size + RangeForNodes().size() / size;
  return in_one_piece > in_two ? bottom + in_one_piece * size : nodes_limit_;
}

std::optional<Range> Placement::AllocateNodeChunk() noexcept {
  const Range within{std::max(nodes_begin_ - kNodeChunkBytes, nodes_limit_), range_.end};
  const std::optional<Range> chunk = Find(kNodeChunkBytes, within, Prefer::kHighest);
  if (!chunk) return std::nullopt;
  Take(*chunk);
  node_bytes_ += chunk->size();
  ExtendNodes(*chunk);
  return chunk;
}

void Placement::Take(Range piece) noexcept {
  heap_.Take(piece);
  free_below_boundary_ -= piece.Intersect(zone(SizeClass::kSmall)).size();
}

void Placement::Free(Range block) noexcept {
  used_[SizeClassOf(block.size())] -= block.size();
  heap_.Free(block);
  free_below_boundary_ += block.Intersect(zone(SizeClass::kSmall)).size();
}

std::optional<Range> Placement::Find(size_t size, Range within, Prefer prefer) const noexcept {
  return reservations_.FindOutside(within, prefer,
                                   [&](Range rest) { return heap_.Find(size, rest, prefer); });
}

Range Placement::RangeFor(SizeClass size_class) const noexcept {
  return {range_.begin, nodes_begin_ - (size_class == SizeClass::kSmall ? least_large_zone_ : 0)};
}

Range Placement::zone(SizeClass size_class) const noexcept {
  return size_class == SizeClass::kSmall ? Range{range_.begin, boundary_}
                                         : Range{boundary_, nodes_begin_};
}

void Placement::ExtendZone(SizeClass size_class, Range window) noexcept {
  MoveBoundary(size_class == SizeClass::kSmall ? std::max(boundary_, window.end)
                                               : std::min(boundary_, window.begin));
}

void Placement::ExtendNodes(Range window) noexcept {
  nodes_begin_ = std::min(nodes_begin_, window.begin);
  MoveBoundary(std::min(boundary_, RangeFor(SizeClass::kSmall).end));
}

bool Placement::ExtendNodesAhead() noexcept {
  const size_t begin = std::max(nodes_begin_ - PartOf({nodes_begin_, range_.end}, 4), nodes_limit_);
  if (begin + free_below_boundary_ < boundary_ + least_large_zone_) return false;
  ExtendNodes({begin, nodes_begin_});
  return true;
}

void Placement::MoveBoundary(size_t boundary) noexcept {
  free_below_boundary_ += heap_.FreeBytesIn({boundary_, boundary});
  free_below_boundary_ -= heap_.FreeBytesIn({boundary, boundary_});
  boundary_ = boundary;
}

size_t Placement::free_bytes(SizeClass size_class) const noexcept {
  if (size_class == SizeClass::kSmall) return free_below_boundary_;
  const size_t kept_for_nodes = range_.end - nodes_begin_ - node_bytes_;
  const size_t above = free_bytes() - free_below_boundary_;
  return above - std::min(above, kept_for_nodes);
}

void Placement::Check() const {
  heap_.Check();
  Require(heap_.FreeBytesIn(zone(SizeClass::kSmall)) == free_below_boundary_,
          "a zone's free bytes are counted exactly");
  Require(used_[SizeClass::kSmall] + used_[SizeClass::kLarge] + node_bytes_ + free_bytes() ==
              range_.size(),
          "every byte of the heap is counted once");
}

}  // namespace shapecache::internal
