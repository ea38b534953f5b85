#include "core/pool/clock_hands.h"

#include <algorithm>
#include <utility>

namespace shapecache::internal {
namespace {

constexpr size_t kRecordsPerReview = 1024;
// A hand passes at most this many records in a row that are in use.
constexpr int kMaxRecordsPassed = 4096;

}  // namespace

size_t ClockHands::ReviewDue(size_t bytes) {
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

size_t ClockHands::Review(size_t bytes) {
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

bool ClockHands::CheckUse(Store::Access& store, Offset offset) {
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

std::optional<Offset> ClockHands::Advance(Store::Access& store, SizeClass zone, size_t bytes) {
  Range range = store->placement.zone(zone);
  if (zone == SizeClass::kLarge) range.end = SIZE_MAX;  // The nodes may have left records behind.
  size_t& hand = hands_[zone];
  for (int passed = 0; passed < kMaxRecordsPassed; ++passed) {
    store.Step();
    const OffsetSet& cold = store->ranking.cold();
    const OffsetSet& candidates = store->ranking.cold_bytes_in(zone) >= bytes ? cold : store->live;
    std::optional<Offset> next = candidates.First(range.Intersect({hand, SIZE_MAX}));
    if (!next) next = candidates.First(range);
    if (!next) break;
    hand = BytesTo(*next) + kGranule;
    // The review keeps held records hot, and to do that here too would cost far more.
    if (held_.Contains(*next) && !cold.Contains(*next)) continue;
    if (!CheckUse(store, *next)) return next;
  }
  return std::nullopt;
}

Victims ClockHands::TakeCold(SizeClass zone, size_t bytes, Range spared) {
  Store::Access store(store_);
  Victims victims;
  std::optional<Offset> first;
  for (size_t taken = 0; taken < bytes;) {
    const std::optional<Offset> next = Advance(store, zone, bytes);
    if (!next || next == first) break;
    if (!first) first = next;
    const auto& record = arena_.view().At<Record>(*next);
    const Range block = BlockAt(arena_.view(), *next);
    taken += block.size();
    // A shape goes once its packs have gone, which spares this sweep a second scan.
    if (block.Overlaps(spared) || (record.kind == Kind::kShape && record.referenced()) ||
        HasManyPacks(record)) {
      continue;
    }
    victims.push_back(*next);
    store->pack_lists.Visit(record, SIZE_MAX, [&](Offset pack) { victims.push_back(pack); });
    if (record.key().is_tad() && !KeepsTableWhenEvicted(record) &&
        record.table().refs.load(std::memory_order_relaxed) == 1) {
      taken += record.table().size();
    }
  }
  return victims;
}

Victims ClockHands::TakeAny(size_t bytes) {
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

}  // namespace shapecache::internal
