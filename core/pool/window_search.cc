#include "core/pool/window_search.h"

#include <algorithm>
#include <cstdint>

namespace shapecache::internal {
namespace {

// A search for a window tries this many, or fewer if they have more records than that in all.
constexpr int kMaxWindows = 16;
constexpr size_t kMaxRecordsAppraised = 4096;
// The boundary may pass held records, but only for this share of the heap, since it leaves all
// other records there on the wrong side too. It starts afresh after each table that has to stay.
constexpr size_t kReachShare = 64;
// Idle shapes and tables with very many packs go with a window only if those packs take up to about
// four times the size of what is appraised.
constexpr size_t kWindowBytesPerPack = 32;

// Whether a request is using the record, or one of its packs. Looks at all those packs.
bool InUseByDaemon(Store::Access& store, ArenaView arena, const Record& record) {
  uint32_t idle_packs = 0;
  store->pack_lists.Visit(record, SIZE_MAX, [&](Offset pack) {
    store.Step();
    idle_packs += arena.At<Record>(pack).referenced() ? 0 : 1;
  });
  return idle_packs < record.refs.load();
}

}  // namespace

Appraisal WindowSearch::Appraise(Range window, SizeClass request, const TooCostly& too_costly) {
  Store::Access store(store_);
  Appraisal appraisal;
  size_t packs_allowed = window.size() / kWindowBytesPerPack;
  for (std::optional<Offset> offset = FirstOverlapping(store->live, arena_.view(), window);
       offset && !too_costly(appraisal); offset = store->live.First(window)) {
    store.Step();
    window.begin = BytesTo(*offset) + kGranule;
    const auto& record = arena_.view().At<Record>(*offset);
    appraisal.last = BlockAt(arena_.view(), *offset);
    hands_.CheckUse(store, *offset);
    const bool stale = request == SizeClass::kLarge && store->ranking.ShouldYieldToTables(record);
    appraisal.has_live_table |= !stale && SizeClassOf(appraisal.last.size()) == SizeClass::kLarge;
    if (HasManyPacks(record)) {
      const size_t packs = record.refs.load(std::memory_order_relaxed);
      appraisal.has_many_packs |= !stale || packs > packs_allowed;
      packs_allowed -= std::min(packs, packs_allowed);
      appraisal.worth += packs;
      if (too_costly(appraisal)) break;
    }
    if (InUseByDaemon(store, arena_.view(), record)) {
      held_.Add(*offset);
      appraisal.in_use_by_daemon = true;
      break;
    }
    ++appraisal.records;
    if (!record.eviction_state.hot || stale) continue;
    appraisal.worth += store->ranking.WorthOf(record);
    appraisal.hot_bytes += BlockSizeOf(record);
    if (store->ranking.IsWanted(record)) {
      appraisal.wanted += 1 + BlockSizeOf(record) / kTableBytesPerMiss;
    }
  }
  return appraisal;
}

std::optional<Range> WindowSearch::FindWindow(size_t size, Range within, Prefer prefer) {
  const Reservations reserved = Store::Access(store_)->placement.reservations();
  return reserved.FindOutside(within, prefer,
                              [&](Range rest) { return held_.FindGap(size, rest, prefer); });
}

std::optional<WindowSearch::Candidate> WindowSearch::CheapestInZone(size_t size) {
  const SizeClass size_class = SizeClassOf(size);
  std::optional<Candidate> best;
  size_t best_worth = SIZE_MAX;
  size_t records = 0;
  for (int tried = 0; tried < kMaxWindows && records < kMaxRecordsAppraised && best_worth > 0;) {
    Range zone;
    size_t start = 0;
    {
      // A window starts with the record at the hand, or with the hole before that.
      Store::Access store(store_);
      zone = store->placement.zone(size_class);
      if (zone.size() < size) break;
      const std::optional<Offset> seed = hands_.Advance(store, size_class);
      const auto before =
          store->live.Last({0, seed ? BytesTo(*seed) : hands_.position(size_class)});
      start =
          std::clamp(before ? BlockAt(arena_.view(), *before).end : 0, zone.begin, zone.end - size);
    }
    std::optional<Range> window = FindWindow(size, {start, zone.end}, Prefer::kLowest);
    if (!window) window = FindWindow(size, {zone.begin, start + size}, Prefer::kLowest);
    if (!window) break;
    const Appraisal appraisal = Appraise(*window, size_class, [&](const Appraisal& so_far) {
      return so_far.has_many_packs || so_far.worth >= best_worth;
    });
    if (appraisal.in_use_by_daemon) continue;
    ++tried;
    records += appraisal.records;
    // The next window should differ from this one, however small the records here are.
    hands_.MoveTo(size_class, std::max(hands_.position(size_class), window->begin + size / 4));
    if (appraisal.has_many_packs || appraisal.worth >= best_worth) continue;
    best = {*window, appraisal};
    best_worth = appraisal.worth;
  }
  if (best) hands_.MoveTo(size_class, best->window.end);
  return best;
}

std::optional<Range> WindowSearch::CheapestAnywhere(size_t size) {
  const Prefer prefer = SizeClassOf(size) == SizeClass::kSmall ? Prefer::kLowest : Prefer::kHighest;
  Range within = Store::Access(store_)->placement.RangeFor(SizeClassOf(size));
  std::optional<Range> best;
  size_t best_worth = SIZE_MAX;
  for (int tried = 0; tried < kMaxWindows && best_worth > 0;) {
    const std::optional<Range> window = FindWindow(size, within, prefer);
    if (!window) break;
    const Appraisal appraisal = Appraise(*window, SizeClassOf(size), [&](const Appraisal& so_far) {
      return so_far.worth >= best_worth;
    });
    if (appraisal.in_use_by_daemon) continue;
    ++tried;
    within = RangeBeyond(PieceOf(*window, size / 2 / kGranule * kGranule, prefer), within, prefer);
    if (appraisal.worth >= best_worth) continue;
    best = window;
    best_worth = appraisal.worth;
  }
  return best;
}

std::optional<WindowSearch::Candidate> WindowSearch::AtBoundary(SizeClass zone, size_t bytes,
                                                                const TooCostly& too_costly) {
  const bool small = zone == SizeClass::kSmall;
  Range rest;
  {
    Store::Access store(store_);
    const Range large_zone = store->placement.zone(SizeClass::kLarge);
    const std::optional<Offset> above = store->live.First(large_zone);
    rest = small ? large_zone : Range{0, above ? BytesTo(*above) : large_zone.end};
    rest = rest.Intersect(store->placement.RangeFor(zone));
  }
  const Prefer prefer = small ? Prefer::kLowest : Prefer::kHighest;
  const size_t slack = arena_.heap().size() / kReachShare / kGranule * kGranule;
  const auto reach = [&] { return PieceOf(rest, std::min(bytes + slack, rest.size()), prefer); };
  Range within = reach();
  for (int tried = 0; tried < kMaxWindows && within.size() >= bytes; ++tried) {
    std::optional<Range> obstacle;
    if (const std::optional<Range> window = FindWindow(bytes, within, prefer)) {
      const Appraisal appraisal = Appraise(*window, zone, [&](const Appraisal& so_far) {
        return so_far.has_many_packs || too_costly(so_far);
      });
      if (appraisal.in_use_by_daemon) continue;
      if (!appraisal.has_many_packs && !too_costly(appraisal)) return Candidate{*window, appraisal};
      if (appraisal.has_many_packs || appraisal.last.size() >= slack) obstacle = appraisal.last;
    } else {
      obstacle = held_.FarthestIn(PieceOf(within, bytes, Opposite(prefer)), prefer);
    }
    if (!obstacle) break;
    rest = RangeBeyond(*obstacle, rest, prefer);
    within = SizeClassOf(obstacle->size()) == SizeClass::kLarge ? reach() : within.Intersect(rest);
  }
  return std::nullopt;
}

std::optional<Range> WindowSearch::AmongSmallRecords(size_t size, size_t batch,
                                                     const TooCostly& too_costly) {
  // To replace a live table would gain no room, and a short window is not worth a scan for that.
  const auto refused = [&](const Appraisal& so_far) {
    return so_far.has_live_table || so_far.has_many_packs || so_far.in_use_by_daemon ||
           too_costly(so_far);
  };
  size_t records = 0;
  for (int tried = 0; tried < kMaxWindows && records < kMaxRecordsAppraised; ++tried) {
    std::optional<Range> window = UnheldAtSmallHand(size, size + batch);
    if (!window) break;
    const Appraisal appraisal = Appraise(*window, SizeClass::kLarge, refused);
    if (refused(appraisal)) window->end = appraisal.last.begin;
    window->end = window->begin + window->size() / size * size;
    records += appraisal.records;
    hands_.MoveTo(SizeClass::kSmall, window->size() > 0 ? window->end : appraisal.last.end);
    if (window->size() > 0) return window;
  }
  return std::nullopt;
}

std::optional<Range> WindowSearch::UnheldAtSmallHand(size_t least, size_t most) {
  Range reach;
  {
    Store::Access store(store_);
    const std::optional<Offset> seed = hands_.Advance(store, SizeClass::kSmall);
    if (!seed) return std::nullopt;
    reach = Range{BytesTo(*seed), BytesTo(*seed) + most}.Intersect(
        store->placement.zone(SizeClass::kSmall));
  }
  hands_.MoveTo(SizeClass::kSmall, reach.end);
  const std::optional<Range> shortest = FindWindow(least, reach, Prefer::kLowest);
  if (!shortest) return std::nullopt;
  reach.begin = shortest->begin;
  while (!FindWindow(reach.size(), reach, Prefer::kLowest)) {
    reach.end = reach.begin + std::max(reach.size() / 2 / least, size_t{1}) * least;
  }
  return reach;
}

std::optional<Range> WindowSearch::RecordAmongNodes() {
  Store::Access store(store_);
  Range rest{store->placement.RangeForNodes().end, arena_.heap().end};
  for (std::optional<Offset> offset;
       (offset = FirstOverlapping(store->live, arena_.view(), rest));) {
    store.Step();
    const auto& record = arena_.view().At<Record>(*offset);
    const Range block = BlockAt(arena_.view(), *offset);
    rest.begin = block.end;
    if (!held_.Contains(*offset) && !HasManyPacks(record) &&
        !InUseByDaemon(store, arena_.view(), record)) {
      return block;
    }
  }
  return std::nullopt;
}

std::optional<WindowSearch::Candidate> WindowSearch::BesideNodes() {
  const Range range = Store::Access(store_)->placement.RangeForNodes();
  while (const auto window = FindWindow(Placement::kNodeChunkBytes, range, Prefer::kHighest)) {
    const Appraisal appraisal =
        Appraise(*window, SizeClass::kSmall, [](const Appraisal&) { return false; });
    if (!appraisal.in_use_by_daemon) return Candidate{*window, appraisal};
  }
  return std::nullopt;
}

Victims WindowSearch::Occupants(Range window, size_t limit) const {
  Store::Access store(store_);
  Victims victims;
  for (std::optional<Offset> offset = FirstOverlapping(store->live, arena_.view(), window);
       offset && victims.size() < limit; offset = store->live.First(window)) {
    store.Step();
    window.begin = BytesTo(*offset) + kGranule;
    victims.push_back(*offset);
    store->pack_lists.Visit(arena_.view().At<Record>(*offset), limit,
                            [&](Offset pack) { victims.push_back(pack); });
  }
  return victims;
}

}  // namespace shapecache::internal
