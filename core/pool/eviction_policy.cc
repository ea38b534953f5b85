#include "core/pool/eviction_policy.h"

#include <algorithm>
#include <utility>

namespace shapecache::internal {
namespace {

constexpr size_t kRecordsPerReview = 1024;
// A search for a window tries this many, or fewer if they have more records than that in all.
constexpr int kMaxWindows = 16;
constexpr size_t kMaxRecordsAppraised = 4096;
// A hand passes at most this many records in a row that are in use.
constexpr int kMaxRecordsPassed = 4096;
// A shape or a table counts as used if one of this many of its newest packs is. The review finds
// the uses of the others, up to a lap later.
constexpr size_t kPacksChecked = 16;
// The boundary may pass held records, but only for this share of the heap, since it leaves all
// other records there on the wrong side too.
constexpr size_t kReachShare = 64;
// Filling this much of a table takes as long as a miss on a shape.
constexpr size_t kTableBytesPerMiss = 20'000;
// A zone counts as well filled while no more than this share of it is free.
constexpr size_t kSlackShare = 8;

// Whether a shape or a table has so many packs that evicting them is a job of its own.
bool HasManyPacks(const Record& record) {
  return record.refs.load(std::memory_order_relaxed) > kPacksChecked + record.size() / 128;
}

// What a zone can give up without the loss of a hot record.
size_t SpareBytes(const Store::Contents& store, SizeClass zone) {
  const size_t free = store.placement.free_bytes(zone);
  const size_t slack = store.placement.zone(zone).size() / kSlackShare;
  return store.ranking.cold_bytes_in(zone) + free - std::min(free, slack);
}

bool IsWellFilled(const Store::Contents& store, SizeClass zone) {
  return store.placement.free_bytes(zone) <= store.placement.zone(zone).size() / kSlackShare;
}

// A zone's spare bytes, over the rate at which it gets new records, tell how long a cold record
// lasts there. A small record should last at least as long as a large one, and may last several
// times as long: it is cheap to keep, and a boundary that swings costs the hot records beside it.
bool ShouldGrow(const Store::Contents& store, SizeClass zone, size_t bytes) {
  const auto weigh = [&](SizeClass spare, SizeClass rate) {
    return __uint128_t{SpareBytes(store, spare)} * store.ranking.tally(rate).recent_bytes;
  };
  const int factor = zone == SizeClass::kSmall ? 1 : 8;
  return SpareBytes(store, Other(zone)) >= bytes &&
         weigh(Other(zone), zone) >= factor * weigh(zone, Other(zone));
}

// Whether a request is using the record, or one of its packs. Looks at all those packs.
bool InUseByDaemon(Store::Access& store, ArenaView arena, const Record& record) {
  uint32_t idle_packs = 0;
  store->pack_lists.Visit(record, SIZE_MAX, [&](Offset pack) {
    store.Step();
    idle_packs += arena.At<Record>(pack).referenced() ? 0 : 1;
  });
  return idle_packs < record.refs.load();
}

// The first block that overlaps `range`.
std::optional<Offset> FirstIn(const Store::Contents& store, ArenaView arena, Range range) {
  const std::optional<Offset> before = store.live.Last({0, range.begin});
  if (before && BlockAt(arena, *before).Overlaps(range)) return before;
  return store.live.First(range);
}

}  // namespace

size_t EvictionPolicy::ReviewDue(size_t bytes) {
  Store::Access store(store_);
  store->ranking.UpdateAges();
  store->ranking.MoveBoundary(store->placement.zone(SizeClass::kSmall).end);
  const uint64_t added = store->ranking.added_bytes();
  review_debt_ += Ranking::kLapsPerHeap * (added - std::exchange(added_bytes_seen_, added));
  review_debt_ = std::min(review_debt_, arena_.heap().size());
  // Records that were added without a sweep are made up for over the sweeps that follow.
  const size_t due = std::min(review_debt_, 2 * Ranking::kLapsPerHeap * bytes);
  review_debt_ -= due;
  return due;
}

size_t EvictionPolicy::Review(size_t bytes) {
  Store::Access store(store_);
  if (review_hand_ == arena_.heap().end) {
    review_hand_ = arena_.heap().begin;
    store->ranking.EndLap();
  }
  Range rest{review_hand_, std::min(review_hand_ + bytes, arena_.heap().end)};
  for (size_t count = 0; count < kRecordsPerReview && rest.size() > 0; ++count) {
    store.Step();
    const std::optional<Offset> offset = store->live.First(rest);
    rest.begin = offset ? BytesTo(*offset) + kGranule : rest.end;
    if (offset && !CheckUse(store, *offset)) {
      store->ranking.NoteIdle(arena_.view().At<Record>(*offset));
    }
  }
  return rest.begin - std::exchange(review_hand_, rest.begin);
}

bool EvictionPolicy::CheckUse(Store::Access& store, Offset offset) {
  const auto& record = arena_.view().At<Record>(offset);
  bool used = arena_.uses().TestAndClear(offset) || held_.Contains(offset);
  store->pack_lists.Visit(record, kPacksChecked,
                          [&](Offset pack) { used = used || arena_.uses().Test(pack); });
  if (!used) return false;
  store->ranking.NoteUse(record);
  if (record.key().is_tad()) {
    for (const Record* part : PackLists::PartsOf(record)) store->ranking.NoteUse(*part);
  }
  return true;
}

std::optional<Offset> EvictionPolicy::AdvanceHand(Store::Access& store, SizeClass zone) {
  Range range = store->placement.zone(zone);
  if (zone == SizeClass::kLarge) range.end = SIZE_MAX;  // The nodes may have left records behind.
  size_t& hand = hands_[zone];
  for (int passed = 0; passed < kMaxRecordsPassed; ++passed) {
    store.Step();
    const OffsetSet& cold = store->ranking.cold();
    const OffsetSet& candidates = cold.First(range) ? cold : store->live;
    std::optional<Offset> next = candidates.First(range.Intersect({hand, SIZE_MAX}));
    if (!next) next = candidates.First(range);
    if (!next) break;
    hand = BytesTo(*next) + kGranule;
    if (!CheckUse(store, *next)) return next;
  }
  return std::nullopt;
}

Victims EvictionPolicy::TakeCold(SizeClass zone, size_t bytes, Range spared) {
  Store::Access store(store_);
  Victims victims;
  std::optional<Offset> first;
  for (size_t taken = 0; taken < bytes;) {
    const std::optional<Offset> next = AdvanceHand(store, zone);
    if (!next || next == first) break;
    if (!first) first = next;
    const auto& record = arena_.view().At<Record>(*next);
    const Range block = BlockAt(arena_.view(), *next);
    if (record.standing.hot && store->ranking.cold_bytes_in(zone) >= bytes) break;
    taken += block.size();
    // A shape goes once its packs have gone, which spares this sweep a second scan.
    if (block.Overlaps(spared) || (record.kind == Kind::kShape && record.referenced()) ||
        HasManyPacks(record)) {
      continue;
    }
    victims.push_back(*next);
    store->pack_lists.Visit(record, SIZE_MAX, [&](Offset pack) { victims.push_back(pack); });
    if (record.key().is_tad() && record.table().refs.load(std::memory_order_relaxed) == 1) {
      taken += record.table().size();
    }
  }
  return victims;
}

template <typename Enough>
EvictionPolicy::Appraisal EvictionPolicy::Appraise(Range window, Enough enough) {
  Store::Access store(store_);
  Appraisal appraisal;
  for (std::optional<Offset> offset = FirstIn(*store, arena_.view(), window);
       offset && !enough(appraisal); offset = store->live.First(window)) {
    store.Step();
    window.begin = BytesTo(*offset) + kGranule;
    const auto& record = arena_.view().At<Record>(*offset);
    if (HasManyPacks(record)) {
      appraisal.with_many_packs = BlockAt(arena_.view(), *offset);
      appraisal.worth += record.refs.load(std::memory_order_relaxed);
      if (enough(appraisal)) break;
    }
    if (InUseByDaemon(store, arena_.view(), record)) {
      held_.Add(*offset);
      appraisal.has_obstacle = true;
      break;
    }
    CheckUse(store, *offset);
    ++appraisal.records;
    appraisal.worth += store->ranking.WorthOf(record);
    if (!record.standing.hot) continue;
    appraisal.hot_bytes += BlockSizeOf(record);
    appraisal.reused += record.standing.reused ? 1 : 0;
  }
  return appraisal;
}

std::optional<Range> EvictionPolicy::FindWindow(size_t size, Range within, Prefer prefer) {
  const Reservations reserved = Store::Access(store_)->placement.reservations();
  return reserved.FindOutside(within, prefer,
                              [&](Range rest) { return held_.FindGap(size, rest, prefer); });
}

std::optional<EvictionPolicy::Candidate> EvictionPolicy::CheapestInZone(size_t size) {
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
      const std::optional<Offset> seed = AdvanceHand(store, size_class);
      const auto before = store->live.Last({0, seed ? BytesTo(*seed) : hands_[size_class]});
      start =
          std::clamp(before ? BlockAt(arena_.view(), *before).end : 0, zone.begin, zone.end - size);
    }
    std::optional<Range> window = FindWindow(size, {start, zone.end}, Prefer::kLowest);
    if (!window) window = FindWindow(size, {zone.begin, start + size}, Prefer::kLowest);
    if (!window) break;
    const Appraisal appraisal = Appraise(*window, [&](const Appraisal& so_far) {
      return so_far.with_many_packs || so_far.worth >= best_worth;
    });
    if (appraisal.has_obstacle) continue;
    ++tried;
    records += appraisal.records;
    // The next window should differ from this one, however small the records here are.
    hands_[size_class] = std::max(hands_[size_class], window->begin + size / 4);
    if (appraisal.with_many_packs || appraisal.worth >= best_worth) continue;
    best = {*window, appraisal};
    best_worth = appraisal.worth;
  }
  if (best) hands_[size_class] = best->window.end;
  return best;
}

// Tries windows that overlap by half, from the class's own end of the heap on.
std::optional<Range> EvictionPolicy::CheapestAnywhere(size_t size) {
  const Prefer prefer = SizeClassOf(size) == SizeClass::kSmall ? Prefer::kLowest : Prefer::kHighest;
  Range within = Store::Access(store_)->placement.RangeFor(SizeClassOf(size));
  std::optional<Range> best;
  size_t best_worth = SIZE_MAX;
  for (int tried = 0; tried < kMaxWindows && best_worth > 0;) {
    const std::optional<Range> window = FindWindow(size, within, prefer);
    if (!window) break;
    const Appraisal appraisal =
        Appraise(*window, [&](const Appraisal& so_far) { return so_far.worth >= best_worth; });
    if (appraisal.has_obstacle) continue;
    ++tried;
    within = Past(PieceOf(*window, size / 2 / kGranule * kGranule, prefer), within, prefer);
    if (appraisal.worth >= best_worth) continue;
    best = window;
    best_worth = appraisal.worth;
  }
  return best;
}

template <typename TooDear>
std::optional<EvictionPolicy::Candidate> EvictionPolicy::WindowAtBoundary(SizeClass zone,
                                                                          size_t bytes,
                                                                          TooDear too_dear) {
  const bool small = zone == SizeClass::kSmall;
  Range within;
  {
    Store::Access store(store_);
    const Range large_zone = store->placement.zone(SizeClass::kLarge);
    const size_t reach = bytes + arena_.heap().size() / kReachShare;
    const size_t lowest = large_zone.begin - std::min(reach, large_zone.begin);
    const std::optional<Offset> above = store->live.First(large_zone);
    within = small ? Range{large_zone.begin, large_zone.begin + reach}
                   : Range{lowest, above ? BytesTo(*above) : large_zone.end};
    within = within.Intersect(store->placement.RangeFor(zone));
  }
  const Prefer prefer = small ? Prefer::kLowest : Prefer::kHighest;
  while (const std::optional<Range> window = FindWindow(bytes, within, prefer)) {
    const Appraisal appraisal = Appraise(*window, [&](const Appraisal& so_far) {
      return so_far.with_many_packs || too_dear(so_far);
    });
    if (too_dear(appraisal)) break;
    if (appraisal.with_many_packs) {
      within = Past(*appraisal.with_many_packs, within, prefer);
    } else if (!appraisal.has_obstacle) {
      return Candidate{*window, appraisal};
    }
  }
  return std::nullopt;
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanToGrow(SizeClass zone, size_t bytes) {
  size_t spare = 0;
  bool may_evict_reused = false;
  {
    Store::Access store(store_);
    if (!ShouldGrow(*store, zone, bytes)) return std::nullopt;
    spare = SpareBytes(*store, Other(zone));
    // Tables push out shapes that have been used only if tables are used too, or would be with
    // room.
    may_evict_reused =
        zone == SizeClass::kSmall || store->ranking.favours_recency(zone) ||
        store->ranking.tally(zone).reused_bytes > store->placement.zone(zone).size() / 2;
  }
  const std::optional<Candidate> found =
      WindowAtBoundary(zone, bytes, [&](const Appraisal& so_far) {
        return so_far.hot_bytes > spare || (so_far.reused > 0 && !may_evict_reused);
      });
  if (!found) return std::nullopt;
  const auto& [window, appraisal] = *found;
  // The hot records that are pushed out will be back, so the other zone makes room for them.
  const bool has_cold = Store::Access(store_)->ranking.cold_bytes_in(Other(zone)) > 0;
  Plan plan{window, TakeCold(Other(zone), has_cold ? appraisal.hot_bytes : 0, window)};
  Store::Access(store_)->placement.ExtendZone(zone, window);
  return plan;
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanOverUnusedRecords(size_t size) {
  // Then they have not been used yet, but will be.
  if (Store::Access(store_)->ranking.favours_recency(SizeClass::kSmall)) return std::nullopt;
  const std::optional<Candidate> found = WindowAtBoundary(
      SizeClass::kLarge, size,
      [&](const Appraisal& so_far) { return so_far.reused > size / kTableBytesPerMiss; });
  if (!found) return std::nullopt;
  Store::Access(store_)->placement.ExtendZone(SizeClass::kLarge, found->window);
  return Plan{found->window};
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanForBlock(size_t size, size_t batch) {
  const SizeClass size_class = SizeClassOf(size);
  if (std::optional<Plan> plan = PlanToGrow(size_class, std::max(size, batch))) return plan;
  if (const std::optional<Candidate> own = CheapestInZone(size)) {
    // Tables that are in use should not evict each other while unused shapes have the room.
    const bool wanted_again = Store::Access(store_)->ranking.favours_recency(size_class);
    const bool in_use = wanted_again ? own->appraisal.worth > 0 : own->appraisal.reused > 0;
    if (size_class == SizeClass::kLarge && in_use) {
      // The batch is for the new packs, which would otherwise take a corner of the next table's
      // room.
      if (std::optional<Plan> plan = PlanOverUnusedRecords(size + batch)) return plan;
    }
    const bool well_filled = IsWellFilled(*Store::Access(store_), size_class);
    const size_t more = well_filled ? batch - std::min(batch, size) : 0;
    return Plan{own->window, TakeCold(size_class, more, own->window)};
  }
  const std::optional<Range> window = CheapestAnywhere(size);
  if (!window) return std::nullopt;
  // A table can use a hole in either zone, but a small record only one in its own.
  if (size_class == SizeClass::kSmall)
    Store::Access(store_)->placement.ExtendZone(size_class, *window);
  return Plan{*window};
}

std::optional<Range> EvictionPolicy::TableAmongNodes() {
  Store::Access store(store_);
  Range rest{store->placement.RangeForNodes().end, arena_.heap().end};
  for (std::optional<Offset> offset; (offset = FirstIn(*store, arena_.view(), rest));) {
    store.Step();
    const auto& record = arena_.view().At<Record>(*offset);
    const Range block = BlockAt(arena_.view(), *offset);
    rest.begin = block.end;
    if (block.size() >= Placement::kNodeChunkBytes && !held_.Contains(*offset) &&
        !HasManyPacks(record) && !InUseByDaemon(store, arena_.view(), record)) {
      return block;
    }
  }
  return std::nullopt;
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanForNodes(size_t batch) {
  if (const std::optional<Range> table = TableAmongNodes()) return Plan{*table};
  for (const Range range = Store::Access(store_)->placement.RangeForNodes();
       const auto window = FindWindow(Placement::kNodeChunkBytes, range, Prefer::kHighest);) {
    const Appraisal appraisal = Appraise(*window, [](const Appraisal&) { return false; });
    if (appraisal.has_obstacle) continue;
    Store::Access store(store_);
    // A hot table will be back, maybe at the same place, and should not have to go for each chunk.
    if (appraisal.hot_bytes > 0 && !store->placement.ExtendNodesAhead()) break;
    store->placement.ExtendNodes(*window);
    return Plan{*window};
  }
  // Evicting records frees their nodes.
  Victims victims = TakeCold(SizeClass::kSmall, batch, {});
  if (victims.empty()) victims = TakeAny(batch);
  if (victims.empty()) return std::nullopt;
  return Plan{.others = std::move(victims)};
}

Victims EvictionPolicy::TakeAny(size_t bytes) {
  Store::Access store(store_);
  Victims victims;
  size_t& hand = hands_[SizeClass::kSmall];
  for (Range rest : {Range{hand, SIZE_MAX}, Range{0, hand}}) {
    for (std::optional<Offset> offset; bytes > 0 && (offset = store->live.First(rest));) {
      store.Step();
      const auto& record = arena_.view().At<Record>(*offset);
      hand = rest.begin = BytesTo(*offset) + kGranule;
      if (held_.Contains(*offset) || record.referenced()) continue;
      victims.push_back(*offset);
      bytes -= std::min(bytes, BlockSizeOf(record));
    }
  }
  return victims;
}

Victims EvictionPolicy::Occupants(Range window, size_t limit) const {
  Store::Access store(store_);
  Victims victims;
  for (std::optional<Offset> offset = FirstIn(*store, arena_.view(), window);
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
