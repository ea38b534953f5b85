#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <utility>

#include "core/pool/block.h"

namespace shapecache::internal {

// A shape or a table counts as used if one of its kPacksChecked newest packs was used. Uses of its
// older packs are found when ClockHands::Review reaches those packs, up to a lap later.
inline constexpr size_t kPacksChecked = 16;

// Whether a shape or a table has so many packs, for its size, that a sweep should avoid it. To
// evict it, the sweep would have to evict all of them.
inline bool HasManyPacks(const Record& record) noexcept {
  return record.refs.load(std::memory_order_relaxed) > kPacksChecked + record.size() / 128;
}

// Whether a pack's table stays in the pool when the pack is evicted. It does if the pack started
// hot and has not been used again yet, because such a pack is likely to be requested again. New
// packs are often evicted that early, since they lie at the boundary, in the way of the next table.
inline bool KeepsTableWhenEvicted(const Record& pack) noexcept {
  return pack.eviction_state.hot && !pack.eviction_state.reused;
}

// Lists the packs that use each shape and each table. Those two records are called a pack's parts.
// A part can only be evicted together with its packs, and the lists find them without a walk over
// the heap.
//
// Each part heads a doubly linked list, newest pack first, whose links are in the packs' blocks.
//
// Not thread-safe.
class PackLists {
 public:
  explicit PackLists(ArenaView arena) noexcept : arena_(arena) {}

  static std::array<const Record*, 2> PartsOf(const Record& pack) noexcept {
    return {&pack.tad_shape(), &pack.table()};
  }

  void Add(const Record& pack) noexcept {
    for (const Record* part : PartsOf(pack)) {
      const Offset added = arena_.OffsetOf(&pack);
      const Offset next = std::exchange(part->first_pack, added);
      LinksOf(added, *part) = {.previous = Offset::kNone, .next = next};
      if (next != Offset::kNone) LinksOf(next, *part).previous = added;
    }
  }

  void Remove(const Record& pack) noexcept {
    for (const Record* part : PartsOf(pack)) {
      const auto [previous, next] = LinksOf(arena_.OffsetOf(&pack), *part);
      (previous == Offset::kNone ? part->first_pack : LinksOf(previous, *part).next) = next;
      if (next != Offset::kNone) LinksOf(next, *part).previous = previous;
    }
  }

  // Calls `visit` with the offset of each of the newest `limit` packs that use `record`. If
  // `record` is itself a pack, there are none.
  template <typename Visitor>
  void Visit(const Record& record, size_t limit, Visitor visit) const {
    for (Offset pack = record.first_pack; pack != Offset::kNone && limit > 0; --limit) {
      visit(pack);
      pack = LinksOf(pack, record).next;
    }
  }

 private:
  struct Links {
    Offset previous;
    Offset next;
  };
  using BothLinks = std::array<Links, 2>;
  static_assert(sizeof(BothLinks) == kPackLinkBytes);

  [[nodiscard]] Links& LinksOf(Offset pack, const Record& part) const noexcept {
    auto& both = arena_.At<BothLinks>(OffsetAt(BlockAt(arena_, pack).end - kPackLinkBytes));
    return both[part.kind == Kind::kTable ? 1 : 0];
  }

  ArenaView arena_;
};

}  // namespace shapecache::internal
