#include "core/pool/ranking.h"

#include <algorithm>

#include "core/arena/key_hash.h"
#include "core/pool/pack_lists.h"

namespace shapecache::internal {
namespace {

constexpr size_t kColdShare = 8;
// The oldest hot records are this share of them, so that a few stragglers do not decide.
constexpr size_t kOldestShare = 16;
// One record that is wanted again outweighs two that are not.
constexpr int kVoteForReuse = 2;
constexpr int kVoteAgainst = -1;
// The votes are in bytes, and are capped at these shares of their class, so the newest ones decide.
// Votes in favour are found in bursts, and have to last until the next.
constexpr int64_t kShareInFavour = 4;
constexpr int64_t kShareAgainst = 32;

}  // namespace

Ranking::Ranking(const Arena& arena)
    : arena_(arena.view()),
      uses_(arena.uses()),
      heap_size_(arena.heap().size()),
      cold_(arena.size()),
      ghosts_(heap_size_),
      hot_bytes_by_tick_(kTicks) {}

void Ranking::Add(const Record& record, bool room_to_spare) {
  const size_t size = BlockSizeOf(record);
  const bool hot = StartsHot(record) || room_to_spare;  // Its ghost votes in either case.
  AdvanceClock(size);
  tallies_[SizeClassOf(size)].recent_bytes += size;
  SetEvictionState(record, {.tick = static_cast<uint16_t>(now_), .hot = hot, .reused = false});
  if (!record.key().is_tad()) return;
  for (const Record* part : PackLists::PartsOf(record)) {
    // A part that was made for this very pack has not been reused.
    if (HasManyPacks(*part) || AgeOf(part->eviction_state.tick) >= kTicksPerLap) NoteUse(*part);
  }
}

bool Ranking::StartsHot(const Record& record) {
  if (const std::optional<uint32_t> last_use = ghosts_.Take(HashOf(record))) {
    if (OldestAreIdlerThan(AgeOf(*last_use))) {
      if (SizeClassOf(BlockSizeOf(record)) == SizeClass::kLarge) {
        table_return_age_ = AgeOf(*last_use);
      }
      Vote(record, kVoteForReuse);
      return true;
    }
    if (HotExcess() < 0) return true;
  }
  return favours_recency(SizeClassOf(BlockSizeOf(record)));
}

bool Ranking::OldestAreIdlerThan(uint32_t age) const noexcept {
  // An age can overstate idleness by the lap before the last review, and by the lap since. It also
  // knows of no use while nothing is added, as in the part of a loop that hits. The sample does.
  return age + 2 * kTicksPerLap < oldest_age_ && old_sample_ != Offset::kNone &&
         !uses_.Test(old_sample_);
}

bool Ranking::ShouldYieldToTables(const Record& record) const noexcept {
  return favours_recency(SizeClass::kLarge) &&
         AgeOf(record.eviction_state.tick) > table_return_age_ + 2 * kTicksPerLap;
}

void Ranking::AdvanceClock(size_t bytes) {
  added_bytes_ += bytes;
  const uint32_t tick = added_bytes_ / (heap_size_ / kTicksPerHeap) % kTicks;
  for (; now_ != tick; now_ = (now_ + 1) % kTicks) {
    for (const SizeClass size_class : {SizeClass::kSmall, SizeClass::kLarge}) {
      tallies_[size_class].recent_bytes = tallies_[size_class].recent_bytes * 7 / 8;
    }
  }
}

void Ranking::SetEvictionState(const Record& record, EvictionState eviction_state) {
  const size_t size = BlockSizeOf(record);
  Tally& tally = tallies_[SizeClassOf(size)];
  record.eviction_state = eviction_state;
  if (eviction_state.hot) {
    tally.hot_bytes += size;
    tally.reused_bytes += eviction_state.reused ? size : 0;
    hot_bytes_by_tick_[eviction_state.tick] += size;
  } else {
    tally.cold_bytes += size;
    cold_bytes_by_zone_[ZoneOf(record)] += size;
    cold_.Insert(arena_.OffsetOf(&record));
  }
}

void Ranking::Remove(const Record& record) {
  const size_t size = BlockSizeOf(record);
  Tally& tally = tallies_[SizeClassOf(size)];
  const EvictionState eviction_state = record.eviction_state;
  if (eviction_state.hot) {
    tally.hot_bytes -= size;
    tally.reused_bytes -= eviction_state.reused ? size : 0;
    hot_bytes_by_tick_[eviction_state.tick] -= size;
  } else {
    tally.cold_bytes -= size;
    cold_bytes_by_zone_[ZoneOf(record)] -= size;
    cold_.Erase(arena_.OffsetOf(&record));
  }
}

void Ranking::NoteEviction(const Record& record) {
  ghosts_.Add(HashOf(record), record.eviction_state.tick);
  if (!record.eviction_state.reused) Vote(record, kVoteAgainst);
}

void Ranking::NoteUse(const Record& record) {
  const EvictionState old = record.eviction_state;
  // While new records start cold, their ghosts vote in their place.
  if (!old.reused && favours_recency(SizeClassOf(BlockSizeOf(record)))) Vote(record, kVoteForReuse);
  if (arena_.OffsetOf(&record) == old_sample_) old_sample_ = Offset::kNone;
  const uint16_t tick = (now_ - std::min(AgeOf(old.tick), lap_ticks_)) % kTicks;
  Remove(record);
  SetEvictionState(record, {.tick = tick, .hot = true, .reused = true});
}

void Ranking::Vote(const Record& record, int weight) {
  const size_t size = BlockSizeOf(record);
  const Tally& tally = tallies_[SizeClassOf(size)];
  // A class can be empty, when its one table has just made way for this one.
  const auto bytes =
      static_cast<int64_t>(std::max(tally.hot_bytes + tally.cold_bytes, kShareInFavour * size));
  int64_t& votes = votes_[SizeClassOf(size)];
  votes = std::clamp(votes + weight * static_cast<int64_t>(size), -bytes / kShareAgainst,
                     bytes / kShareInFavour);
}

int64_t Ranking::HotExcess() const noexcept {
  const Tally& small = tallies_[SizeClass::kSmall];
  const Tally& large = tallies_[SizeClass::kLarge];
  const size_t cold = small.cold_bytes + large.cold_bytes;
  return static_cast<int64_t>((small.hot_bytes + large.hot_bytes + cold) / kColdShare - cold);
}

void Ranking::UpdateAges() {
  const size_t hot = tallies_[SizeClass::kSmall].hot_bytes + tallies_[SizeClass::kLarge].hot_bytes;
  oldest_age_ = AgeOfOldest(static_cast<int64_t>(hot / kOldestShare));
  stale_age_ = AgeOfOldest(HotExcess());
}

uint32_t Ranking::AgeOfOldest(int64_t bytes) const noexcept {
  uint32_t age = kTicks - 1;
  for (bytes = std::max<int64_t>(bytes, 1); age > 0; --age) {
    bytes -= static_cast<int64_t>(hot_bytes_by_tick_[(now_ - age) % kTicks]);
    if (bytes <= 0) break;
  }
  return age;
}

void Ranking::NoteIdle(const Record& record) {
  EvictionState eviction_state = record.eviction_state;
  if (!eviction_state.hot || HasManyPacks(record)) return;
  // The uses of a pack's parts show only on the pack.
  if (AgeOf(eviction_state.tick) >= oldest_age_) {
    old_sample_ = record.first_pack == Offset::kNone ? arena_.OffsetOf(&record) : record.first_pack;
  }
  if (AgeOf(eviction_state.tick) < stale_age_ || HotExcess() <= 0) return;
  Remove(record);
  eviction_state.hot = false;
  SetEvictionState(record, eviction_state);
}

size_t Ranking::WorthOf(const Record& record) const noexcept {
  const EvictionState eviction_state = record.eviction_state;
  if (!eviction_state.hot) return 0;
  // A table would push out many such records at once, so it goes for other tables first.
  const bool sheltered =
      eviction_state.reused && SizeClassOf(BlockSizeOf(record)) == SizeClass::kSmall;
  return (sheltered ? kTicks / kTicksPerLap : 1) +
         (eviction_state.reused ? 4 : 1) * kTicks / (kTicksPerLap + AgeOf(eviction_state.tick));
}

void Ranking::MoveBoundary(size_t boundary) {
  const SizeClass growing = boundary > boundary_ ? SizeClass::kSmall : SizeClass::kLarge;
  Range passed{std::min(boundary, boundary_), std::max(boundary, boundary_)};
  while (const std::optional<Offset> offset = cold_.First(passed)) {
    const Range block = BlockAt(arena_, *offset);
    cold_bytes_by_zone_[growing] += block.size();
    cold_bytes_by_zone_[Other(growing)] -= block.size();
    passed.begin = block.end;
  }
  boundary_ = boundary;
}

SizeClass Ranking::ZoneOf(const Record& record) const noexcept {
  return BytesTo(arena_.OffsetOf(&record)) < boundary_ ? SizeClass::kSmall : SizeClass::kLarge;
}

uint64_t Ranking::HashOf(const Record& record) const noexcept {
  return HashKey(arena_.header().seed, record.key());
}

}  // namespace shapecache::internal
