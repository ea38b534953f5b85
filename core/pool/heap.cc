#include "core/pool/heap.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "core/arena/key_hash.h"
#include "core/pool/invariant.h"

namespace shapecache::internal {
namespace {

constexpr size_t kLower = 0;
constexpr size_t kHigher = 1;

// A treap is balanced if its priorities look random, so a hash of the address serves.
uint64_t PriorityOf(Offset hole) {
  constexpr __uint128_t kOdd = 0x9e3779b97f4a7c15;
  return Fold(Fold(static_cast<uint32_t>(hole) * kOdd) * kOdd);
}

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

struct Heap::Hole {
  uint32_t granules;
  uint32_t largest;  // The granules of the largest hole in the tree that this is the root of.
  std::array<Offset, 2> children;
};

Heap::Heap(ArenaView arena, Range range) : arena_(arena), range_(range) { Add(range); }

// The poison would outlast the mapping.
Heap::~Heap() { Unpoison(arena_, range_); }

std::optional<Range> Heap::Find(size_t size, Range within, Prefer prefer) const noexcept {
  return FindIn(root_, size, within, prefer);
}

void Heap::Take(Range piece) noexcept {
  const Range hole = HoleAround(piece.begin).value_or(Range());
  Remove(hole);
  Unpoison(arena_, piece);
  if (hole.begin < piece.begin) Add({hole.begin, piece.begin});
  if (piece.end < hole.end) Add({piece.end, hole.end});
}

void Heap::Free(Range piece) noexcept {
  Poison(arena_, piece);
  if (const std::optional<Range> before = HoleAround(piece.begin - 1)) {
    Remove(*before);
    piece.begin = before->begin;
  }
  if (const std::optional<Range> after = HoleAround(piece.end)) {
    Remove(*after);
    piece.end = after->end;
  }
  Add(piece);
}

Heap::Hole& Heap::HoleAt(Offset hole) const noexcept {
  static_assert(sizeof(Hole) == kGranule);
  return arena_.At<Hole>(hole);
}

Range Heap::ExtentOf(Offset hole) const noexcept {
  return {BytesTo(hole), BytesTo(hole) + HoleAt(hole).granules * kGranule};
}

size_t Heap::LargestIn(Offset tree) const noexcept {
  return tree == Offset::kNone ? 0 : HoleAt(tree).largest * kGranule;
}

std::optional<Range> Heap::HoleAround(size_t position) const noexcept {
  for (Offset tree = root_; tree != Offset::kNone;) {
    const Range hole = ExtentOf(tree);
    if (hole.begin <= position && position < hole.end) return hole;
    tree = HoleAt(tree).children[position < hole.begin ? kLower : kHigher];
  }
  return std::nullopt;
}

std::optional<Range> Heap::FindIn(Offset tree, size_t size, Range within,
                                  Prefer prefer) const noexcept {
  if (LargestIn(tree) < size) return std::nullopt;
  const Range hole = ExtentOf(tree);
  const auto find_in_child = [&](size_t side) -> std::optional<Range> {
    if (side == kLower ? hole.begin <= within.begin : hole.end >= within.end) return std::nullopt;
    return FindIn(HoleAt(tree).children[side], size, within, prefer);
  };
  const size_t first = prefer == Prefer::kLowest ? kLower : kHigher;
  if (const std::optional<Range> piece = find_in_child(first)) return piece;
  if (const Range usable = hole.Intersect(within); usable.size() >= size) {
    return PieceOf(usable, size, prefer);
  }
  return find_in_child(1 - first);
}

size_t Heap::SumIn(Offset tree, Range range) const noexcept {
  if (tree == Offset::kNone || range.size() == 0) return 0;
  const Range hole = ExtentOf(tree);
  const auto [lower, higher] = HoleAt(tree).children;
  return SumIn(lower, range.Intersect({0, hole.begin})) + hole.Intersect(range).size() +
         SumIn(higher, range.Intersect({hole.end, SIZE_MAX}));
}

void Heap::Add(Range hole) noexcept {
  Unpoison(arena_, {hole.begin, hole.begin + kGranule});
  const auto granules = static_cast<uint32_t>(hole.size() / kGranule);
  HoleAt(OffsetAt(hole.begin)) = {.granules = granules, .largest = granules, .children = {}};
  root_ = Insert(root_, OffsetAt(hole.begin));
  free_bytes_ += hole.size();
}

void Heap::Remove(Range hole) noexcept {
  root_ = Erase(root_, OffsetAt(hole.begin));
  free_bytes_ -= hole.size();
  Poison(arena_, {hole.begin, hole.begin + kGranule});
}

Offset Heap::Insert(Offset tree, Offset hole) noexcept {
  if (tree == Offset::kNone) return hole;
  const size_t side = hole < tree ? kLower : kHigher;
  Offset& child = HoleAt(tree).children[side];
  child = Insert(child, hole);
  if (child != hole || PriorityOf(hole) < PriorityOf(tree)) return Refresh(tree);
  // Rotates the new hole up.
  child = std::exchange(HoleAt(hole).children[1 - side], tree);
  Refresh(tree);
  return Refresh(hole);
}

Offset Heap::Erase(Offset tree, Offset hole) noexcept {
  std::array<Offset, 2>& children = HoleAt(tree).children;
  if (tree == hole) return Join(children[kLower], children[kHigher]);
  Offset& child = children[hole < tree ? kLower : kHigher];
  child = Erase(child, hole);
  return Refresh(tree);
}

Offset Heap::Join(Offset lower, Offset higher) noexcept {
  if (lower == Offset::kNone) return higher;
  if (higher == Offset::kNone) return lower;
  if (PriorityOf(lower) > PriorityOf(higher)) {
    Offset& inner = HoleAt(lower).children[kHigher];
    inner = Join(inner, higher);
    return Refresh(lower);
  }
  Offset& inner = HoleAt(higher).children[kLower];
  inner = Join(lower, inner);
  return Refresh(higher);
}

Offset Heap::Refresh(Offset tree) noexcept {
  Hole& hole = HoleAt(tree);
  hole.largest = hole.granules;
  for (const Offset child : hole.children) {
    if (child != Offset::kNone) hole.largest = std::max(hole.largest, HoleAt(child).largest);
  }
  return tree;
}

void Heap::Check() const {
  Require(CheckTree(root_, range_) == free_bytes_, "free bytes are counted exactly");
}

size_t Heap::CheckTree(Offset tree, Range bounds) const {
  if (tree == Offset::kNone) return 0;
  const Range hole = ExtentOf(tree);
  const auto [lower, higher] = HoleAt(tree).children;
  Require(hole.size() > 0 && hole.Intersect(bounds) == hole, "holes are in order, and apart");
  Require(LargestIn(tree) == std::max({hole.size(), LargestIn(lower), LargestIn(higher)}),
          "a hole knows the largest below it");
  return hole.size() + CheckTree(lower, {bounds.begin, hole.begin - kGranule}) +
         CheckTree(higher, {hole.end + kGranule, bounds.end});
}

}  // namespace shapecache::internal
