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

// Says which records are worth keeping. Each is hot or cold, and the cold ones are evicted first.
//
// - A record that is found used turns hot. While hot records are over seven eighths of all, those
//   that have been idle longest turn cold.
// - A new record starts cold, so a stream of one-off keys evicts itself and not the hot set.
// - It starts hot if the pool has room to spare. A loop that outgrows the pool then keeps a part.
// - It starts hot if its key was evicted, and is back sooner than the oldest hot record has been
//   used again. That is the rule of LIRS.
// - A shape or a table with very many packs stays hot until most of those have gone. Sweeps avoid
//   it, so it would use up the share of the cold records, and leave them nothing to evict.
// - While over a third of the new records are wanted again that soon, as when the working set
//   shifts, all start hot, and the order is that of LRU. Each size class decides this for itself.
//
// Time is counted in ticks, of which kTicksPerHeap pass while a heap's worth of records is added.
// Ticks wrap, so a record that is idle for 32 such heaps looks new for a while.
//
// Not thread-safe.
class Ranking {
 public:
  // How many laps over the heap Review should make while a heap's worth of records is added.
  static constexpr size_t kLapsPerHeap = 8;

  explicit Ranking(const Arena& arena);

  void Add(const Record& record, bool room_to_spare);
  void Remove(const Record& record);
  // Call this before Remove for a record that is evicted.
  void NoteEviction(const Record& record);
  // The record was used at some time in the last lap.
  void NoteUse(const Record& record);
  // Reviews begin only when the pool is full, so the first lap finds uses of any age.
  void EndLap() noexcept { lap_ticks_ = kTicksPerLap; }

  // Works out how long hot records may be idle. Call it before a series of NoteIdle.
  void UpdateAges();
  // The record was not used in the last lap. It turns cold if it is among the oldest.
  void NoteIdle(const Record& record);

  // Follows the boundary between the zones. Takes time in proportion to the cold records it passes.
  void MoveBoundary(size_t boundary);
  // The cold bytes that lie in a zone, whatever their own class.
  [[nodiscard]] size_t cold_bytes_in(SizeClass zone) const { return cold_bytes_by_zone_[zone]; }
  // Whether the new records of a class are wanted again so soon that all start hot.
  [[nodiscard]] bool favours_recency(SizeClass size_class) const { return votes_[size_class] > 0; }

  // Whether a hot record has been used again, or is of a class whose new records soon are.
  [[nodiscard]] bool IsWanted(const Record& record) const noexcept {
    return record.standing.reused || favours_recency(SizeClassOf(BlockSizeOf(record)));
  }
  // Whether tables keep coming back in less time than this record has been idle. It should then
  // make way for them, however often it was used before.
  [[nodiscard]] bool IsOutlivedByTables(const Record& record) const noexcept;

  [[nodiscard]] const OffsetSet& cold() const noexcept { return cold_; }
  // How much a miss on this record is to be expected, in no particular unit. It is 0 if it is cold.
  [[nodiscard]] size_t WorthOf(const Record& record) const noexcept;

  // Of the records of one class, wherever they lie.
  struct Tally {
    size_t hot_bytes = 0;
    size_t cold_bytes = 0;
    size_t reused_bytes = 0;  // Of the hot records that have been used since they were added.
    size_t recent_bytes = 0;  // Added lately. It decays by an eighth with each tick.
  };
  [[nodiscard]] const Tally& tally(SizeClass size_class) const { return tallies_[size_class]; }
  [[nodiscard]] uint64_t added_bytes() const noexcept { return added_bytes_; }

 private:
  static constexpr uint32_t kTicks = 1 << Standing::kTickBits;
  static constexpr uint32_t kTicksPerHeap = 64;
  static constexpr uint32_t kTicksPerLap = kTicksPerHeap / kLapsPerHeap;

  [[nodiscard]] uint32_t AgeOf(uint32_t tick) const noexcept { return (now_ - tick) % kTicks; }
  [[nodiscard]] SizeClass ZoneOf(const Record& record) const noexcept;
  [[nodiscard]] uint64_t HashOf(const Record& record) const noexcept;
  // By how many bytes the hot records exceed their share. It is negative if they fall short.
  [[nodiscard]] int64_t HotExcess() const noexcept;
  // The least age among that many bytes of the oldest hot records.
  [[nodiscard]] uint32_t AgeOfOldest(int64_t bytes) const noexcept;
  [[nodiscard]] bool StartsHot(const Record& record);
  [[nodiscard]] bool OldestAreIdlerThan(uint32_t age) const noexcept;
  void AdvanceClock(size_t bytes);
  void Vote(const Record& record, int weight);
  void Enter(const Record& record, Standing standing);

  const ArenaView arena_;
  const UseMap uses_;
  const size_t heap_size_;

  uint64_t added_bytes_ = 0;
  uint32_t now_ = 0;
  uint32_t lap_ticks_ = kTicks;
  OffsetSet cold_;
  size_t boundary_ = 0;
  PerSizeClass<size_t> cold_bytes_by_zone_;
  GhostTable ghosts_;
  PerSizeClass<Tally> tallies_;
  std::vector<size_t> hot_bytes_by_tick_;
  uint32_t oldest_age_ = 0;            // Of the hot records.
  uint32_t stale_age_ = 0;             // Those this old make up the hot records' excess.
  uint32_t table_absence_ = kTicks;    // The age at which a large record last came back.
  Offset old_sample_ = Offset::kNone;  // One of the oldest, which was idle when last reviewed.
  // Positive while new records should start hot.
  PerSizeClass<int64_t> votes_;
};

}  // namespace shapecache::internal
