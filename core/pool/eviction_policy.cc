#include "core/pool/eviction_policy.h"

#include <algorithm>
#include <utility>

namespace shapecache::internal {
namespace {

using Candidate = WindowSearch::Candidate;

// A zone counts as well filled while no more than this share of it is free.
constexpr size_t kSlackShare = 8;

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

}  // namespace

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanToGrow(SizeClass zone, size_t bytes) {
  size_t spare = 0;
  bool may_evict_wanted = false;
  {
    Store::Access store(store_);
    if (!ShouldGrow(*store, zone, bytes)) return std::nullopt;
    spare = SpareBytes(*store, Other(zone));
    // Tables push out shapes that have been used only if tables are used too, or would be with
    // room.
    may_evict_wanted =
        zone == SizeClass::kSmall || store->ranking.favours_recency(zone) ||
        store->ranking.tally(zone).reused_bytes > store->placement.zone(zone).size() / 2;
  }
  const std::optional<Candidate> found =
      windows_.AtBoundary(zone, bytes, [&](const Appraisal& so_far) {
        return so_far.hot_bytes > spare || (so_far.wanted > 0 && !may_evict_wanted);
      });
  if (!found) return std::nullopt;
  const auto& [window, appraisal] = *found;
  // The hot records that are pushed out will be back, so the other zone makes room for them.
  const bool has_cold = Store::Access(store_)->ranking.cold_bytes_in(Other(zone)) > 0;
  Plan plan{window, hands_.TakeCold(Other(zone), has_cold ? appraisal.hot_bytes : 0, window)};
  Store::Access(store_)->placement.ExtendZone(zone, window);
  return plan;
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanOverUnusedRecords(size_t size,
                                                                          size_t batch) {
  const auto too_costly = [&](const Appraisal& so_far) {
    return so_far.wanted > (size + batch) / kTableBytesPerMiss;
  };
  // The batch is for the new packs, which would otherwise take a corner of the next table's room.
  if (const auto found = windows_.AtBoundary(SizeClass::kLarge, size + batch, too_costly)) {
    Store::Access(store_)->placement.ExtendZone(SizeClass::kLarge, found->window);
    return Plan{found->window};
  }
  // Held records can stop the boundary for good, with idle ones behind them.
  if (!Store::Access(store_)->ranking.favours_recency(SizeClass::kLarge)) return std::nullopt;
  const std::optional<Range> window = windows_.AmongSmallRecords(size, batch, too_costly);
  return window ? std::optional(Plan{*window}) : std::nullopt;
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanForBlock(size_t size, size_t batch) {
  const SizeClass size_class = SizeClassOf(size);
  if (std::optional<Plan> plan = PlanToGrow(size_class, std::max(size, batch))) return plan;
  if (const std::optional<Candidate> own = windows_.CheapestInZone(size)) {
    // Tables that are in use should not evict each other while unused shapes have the room.
    if (size_class == SizeClass::kLarge && own->appraisal.wanted > 0) {
      if (std::optional<Plan> plan = PlanOverUnusedRecords(size, batch)) return plan;
    }
    const bool in_batches =
        size_class == SizeClass::kSmall || IsWellFilled(*Store::Access(store_), size_class);
    const size_t more = in_batches ? batch - std::min(batch, size) : 0;
    return Plan{own->window, hands_.TakeCold(size_class, more, own->window)};
  }
  return PlanAnywhere(size);
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanAnywhere(size_t size) {
  const SizeClass size_class = SizeClassOf(size);
  const std::optional<Range> window = windows_.CheapestAnywhere(size);
  if (!window) return std::nullopt;
  // A table can use a hole in either zone, but a small record only one in its own.
  if (size_class == SizeClass::kSmall) {
    Store::Access(store_)->placement.ExtendZone(size_class, *window);
  }
  return Plan{*window};
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanToAddNodes() {
  if (const std::optional<Range> block = windows_.RecordAmongNodes()) return Plan{*block};
  if (const std::optional<Candidate> found = windows_.BesideNodes()) {
    Store::Access store(store_);
    // A hot table will be back, maybe at the same place, and should not have to go for each chunk.
    if (found->appraisal.hot_bytes == 0 || store->placement.ExtendNodesAhead()) {
      store->placement.ExtendNodes(found->window);
      return Plan{found->window};
    }
  }
  return std::nullopt;
}

std::optional<EvictionPolicy::Plan> EvictionPolicy::PlanToFreeNodes(size_t batch) {
  Victims victims = hands_.TakeCold(SizeClass::kSmall, batch, {});
  if (victims.empty()) victims = hands_.TakeAny(batch);
  if (victims.empty()) return std::nullopt;
  return Plan{.others = std::move(victims)};
}

}  // namespace shapecache::internal
