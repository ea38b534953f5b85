#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/pool/arena.h"
#include "core/pool/block.h"
#include "core/pool/ghost_table.h"
#include "core/pool/offset_set.h"

namespace shapecache::internal {

// Ranks records for eviction. Each is hot or cold, and the cold ones are evicted first.
//
// - A record that is found to have been used turns hot. While hot records make up over seven
//   eighths of all records' bytes, those that have been idle longest turn cold.
// - A new record starts cold, so a stream of one-off keys evicts itself and not the hot set.
// - It starts hot if the pool has room to spare. A loop over more keys than fit then keeps some of
//   them cached.
// - It starts hot if its key was evicted, and has been idle for less time than the oldest hot
//   records. That is the rule of the LIRS policy. An evicted key also returns hot while the hot
//   records have less than their seven eighths.
// - A shape or a table with very many packs stays hot until most of those have gone. Sweeps avoid
//   such a record, so as a cold one it would fill the cold eighth and leave them nothing to evict.
// - While over a third of the new records are requested again before the oldest hot records are, as
//   when the working set shifts, all new records start hot, and eviction is in LRU order. Each size
//   class decides this for itself.
//
// Time is counted in ticks, of which kTicksPerHeap pass while a heap's worth of records is added. A
// record's age is the ticks since its last known use. Ticks wrap, so a record looks new for a
// while if it stays idle while 32 heaps' worth are added. A lap is one pass of ClockHands::Review
// over the heap.
//
// Not thread-safe.
class Ranking {
 public:
  // How many laps ClockHands::Review should make while a heap's worth of records is added.
  static constexpr size_t kLapsPerHeap = 8;

  explicit Ranking(const Arena& arena);

  void Add(const Record& record, bool room_to_spare);
  void Remove(const Record& record);
  // Call this before Remove for a record that is evicted.
  void NoteEviction(const Record& record);
  // Notes that the record was used at some time in the last lap, and makes it hot.
  void NoteUse(const Record& record);
  // Call this at the end of each lap. From then on, NoteUse takes a use to be at most one lap old.
  // It cannot do so in the first lap: reviews begin only once the pool is full, so that lap finds
  // uses of any age.
  void EndLap() noexcept { lap_ticks_ = kTicksPerLap; }

  // Recomputes the ages from which hot records count as old. Call it before a series of NoteIdle.
  void UpdateAges();
  // Notes that the record was not used in the last lap. It turns cold if it is among the oldest,
  // and the hot records exceed their share.
  void NoteIdle(const Record& record);

  // Tells the ranking where the boundary between the zones is now (see Placement). Takes time in
  // proportion to the cold records between the old boundary and the new one.
  void MoveBoundary(size_t boundary);
  // Returns the bytes of the cold records that lie in a zone, whatever their own size class.
  [[nodiscard]] size_t cold_bytes_in(SizeClass zone) const { return cold_bytes_by_zone_[zone]; }
  // Whether the new records of a class are wanted again so soon that all start hot.
  [[nodiscard]] bool favours_recency(SizeClass size_class) const { return votes_[size_class] > 0; }

  // Whether a hot record is likely to be asked for again: it has been reused already, or its size
  // class favours recency.
  [[nodiscard]] bool IsWanted(const Record& record) const noexcept {
    return record.eviction_state.reused || favours_recency(SizeClassOf(BlockSizeOf(record)));
  }
  // Whether evicted tables keep being requested again, after less time than this record has been
  // idle. The record should then make way for a table, however often it was used before.
  [[nodiscard]] bool ShouldYieldToTables(const Record& record) const noexcept;

  [[nodiscard]] const OffsetSet& cold() const noexcept { return cold_; }
  // Returns a score, in no particular unit, of how likely it is that evicting the record causes a
  // miss. It is 0 for a cold record.
  [[nodiscard]] size_t WorthOf(const Record& record) const noexcept;

  // The totals for the records of one size class, in whichever zone they lie.
  struct Tally {
    size_t hot_bytes = 0;
    size_t cold_bytes = 0;
    size_t reused_bytes = 0;  // The part of `hot_bytes` that was used after it was added.
    size_t recent_bytes = 0;  // Bytes added lately. It decays by an eighth with each tick.
  };
  [[nodiscard]] const Tally& tally(SizeClass size_class) const { return tallies_[size_class]; }
  [[nodiscard]] uint64_t added_bytes() const noexcept { return added_bytes_; }

 private:
  static constexpr uint32_t kTicks = 1 << EvictionState::kTickBits;
  static constexpr uint32_t kTicksPerHeap = 64;
  static constexpr uint32_t kTicksPerLap = kTicksPerHeap / kLapsPerHeap;

  [[nodiscard]] uint32_t AgeOf(uint32_t tick) const noexcept { return (now_ - tick) % kTicks; }
  [[nodiscard]] SizeClass ZoneOf(const Record& record) const noexcept;
  [[nodiscard]] uint64_t HashOf(const Record& record) const noexcept;
  // By how many bytes the hot records exceed their share. It is negative if they fall short.
  [[nodiscard]] int64_t HotExcess() const noexcept;
  // Returns the lowest age among the oldest `bytes` of the hot records.
  [[nodiscard]] uint32_t AgeOfOldest(int64_t bytes) const noexcept;
  [[nodiscard]] bool StartsHot(const Record& record);
  [[nodiscard]] bool OldestAreIdlerThan(uint32_t age) const noexcept;
  void AdvanceClock(size_t bytes);
  // Adds `weight` times the record's size to the `votes_` of its size class.
  void Vote(const Record& record, int weight);
  // Sets the record's `eviction_state`, and adds the record to the totals. Remove undoes that.
  void SetEvictionState(const Record& record, EvictionState eviction_state);

  const ArenaView arena_;
  const UseMap uses_;
  const size_t heap_size_;

  uint64_t added_bytes_ = 0;
  uint32_t now_ = 0;             // The current tick.
  uint32_t lap_ticks_ = kTicks;  // How many ticks old a use may be when NoteUse learns of it.
  OffsetSet cold_;
  size_t boundary_ = 0;
  PerSizeClass<size_t> cold_bytes_by_zone_;
  GhostTable ghosts_;
  PerSizeClass<Tally> tallies_;
  std::vector<size_t> hot_bytes_by_tick_;
  // The oldest sixteenth of the hot bytes has at least this age.
  uint32_t oldest_age_ = 0;
  // Hot records of at least this age turn cold, while the hot ones exceed their share.
  uint32_t stale_age_ = 0;
  // The age of the last evicted large table that was requested again soon enough to start hot.
  uint32_t table_return_age_ = kTicks;
  // One of the oldest hot records, which was idle at its last review. A use of it shows that
  // `oldest_age_` is out of date.
  Offset old_sample_ = Offset::kNone;
  // A running balance in bytes. New records that are wanted again soon raise it, and those that are
  // evicted unused lower it. While it is positive, the new records of that class start hot.
  PerSizeClass<int64_t> votes_;
};

}  // namespace shapecache::internal
