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
  return store.ranking.tally(zone).cold_bytes + free - std::min(free, slack);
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
    if (record.standing.hot && store->ranking.tally(zone).cold_bytes >= bytes) break;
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
    if (record.referenced() && record.first_pack == Offset::kNone) {
      held_.Add(*offset);
      appraisal.has_obstacle = true;
      break;
    }
    CheckUse(store, *offset);
    ++appraisal.records;
    appraisal.worth += store->ranking.WorthOf(record);
    if (HasManyPacks(record)) appraisal.worth += record.refs.load(std::memory_order_relaxed);
    if (!record.standing.hot) continue;
    appraisal.hot_bytes += BlockSizeOf(record);
    appraisal.has_reused |= record.standing.reused;
  }
  return appraisal;
}

std::optional<Range> EvictionPolicy::FindWindow(size_t size, Range within, Prefer prefer) {
  const Reservations reserved = Store::Access(store_)->placement.reservations();
  return reserved.FindOutside(within, prefer,
                              [&](Range rest) { return held_.FindGap(size, rest, prefer); });
}

std::optional<Range> EvictionPolicy::CheapestInZone(size_t size) {
  const SizeClass size_class = SizeClassOf(size);
  std::optional<Range> best;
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
    const Appraisal appraisal =
        Appraise(*window, [&](const Appraisal& so_far) { return so_far.worth >= best_worth; });
    if (appraisal.has_obstacle) continue;
    ++tried;
    records += appraisal.records;
    // The next window should differ from this one, however small the records here are.
    hands_[size_class] = std::max(hands_[size_class], window->begin + size / 4);
    if (appraisal.worth >= best_worth) continue;
    best = window;
    best_worth = appraisal.worth;
  }
  if (best) hands_[size_class] = best->end;
  return best;
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanFromOtherZone(SizeClass size_class,
                                                                      size_t bytes) {
  const bool small = size_class == SizeClass::kSmall;
  Range within;
  size_t spare = 0;
  bool may_evict_reused = small;
  {
    Store::Access store(store_);
    if (!ShouldGrow(*store, size_class, bytes)) return std::nullopt;
    // The boundary may pass held records, but not far, since it leaves the rest behind too.
    const Range large_zone = store->placement.zone(SizeClass::kLarge);
    const size_t reach = bytes + arena_.heap().size() / 64;
    const size_t lowest = large_zone.begin - std::min(reach, large_zone.begin);
    const std::optional<Offset> above = store->live.First(large_zone);
    within = store->placement.RangeFor(size_class)
                 .Intersect(small ? Range{large_zone.begin, large_zone.begin + reach}
                                  : Range{lowest, above ? BytesTo(*above) : large_zone.end});
    spare = SpareBytes(*store, Other(size_class));
    // Tables push out shapes that are in use only if tables are in use too.
    may_evict_reused |= store->ranking.tally(size_class).reused_bytes > large_zone.size() / 2;
  }
  const std::optional<Range> window =
      FindWindow(bytes, within, small ? Prefer::kLowest : Prefer::kHighest);
  if (!window) return std::nullopt;
  const auto too_dear = [&](const Appraisal& appraisal) {
    return appraisal.has_obstacle || appraisal.hot_bytes > spare ||
           (appraisal.has_reused && !may_evict_reused);
  };
  const Appraisal appraisal = Appraise(*window, too_dear);
  if (too_dear(appraisal)) return std::nullopt;
  // The hot records that are pushed out will be back, so the other zone makes room for them.
  const bool has_cold = Store::Access(store_)->ranking.tally(Other(size_class)).cold_bytes > 0;
  return Plan{*window, TakeCold(Other(size_class), has_cold ? appraisal.hot_bytes : 0, *window)};
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanForBlock(size_t size, size_t batch) {
  const SizeClass size_class = SizeClassOf(size);
  std::optional<Plan> plan = PlanFromOtherZone(size_class, std::max(size, batch));
  if (!plan) {
    if (const std::optional<Range> window = CheapestInZone(size)) {
      const bool well_filled = [&] {
        Store::Access store(store_);
        return store->placement.free_bytes(size_class) <=
               store->placement.zone(size_class).size() / kSlackShare;
      }();
      const size_t more = well_filled ? batch - std::min(batch, size) : 0;
      return Plan{*window, TakeCold(size_class, more, *window)};
    }
  }
  // The last resort is the place nearest to the class's own end of the heap.
  const Prefer prefer = size_class == SizeClass::kSmall ? Prefer::kLowest : Prefer::kHighest;
  const Range range = Store::Access(store_)->placement.RangeFor(size_class);
  while (!plan) {
    const std::optional<Range> window = FindWindow(size, range, prefer);
    if (!window) return std::nullopt;
    if (!Appraise(*window, [](const Appraisal&) { return false; }).has_obstacle) plan = {*window};
  }
  Store::Access(store_)->placement.ExtendZone(size_class, plan->window);
  return plan;
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanForNodes(size_t batch) {
  const Range range = Store::Access(store_)->placement.RangeForNodes();
  if (const auto window = FindWindow(Placement::kNodeChunkBytes, range, Prefer::kHighest)) {
    Store::Access(store_)->placement.ExtendNodes(*window);
    return Plan{*window};
  }
  // Evicting records frees their nodes.
  Victims victims = TakeCold(SizeClass::kSmall, batch, {});
  if (victims.empty()) return std::nullopt;
  return Plan{.others = std::move(victims)};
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
