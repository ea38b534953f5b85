#include "core/pool/sweeper.h"

#include <algorithm>
#include <chrono>
#include <span>
#include <string>
#include <thread>
#include <utility>

#include "core/arena/hazard.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

// A sweep frees at least this much, to spread the cost of handing the request to another thread.
constexpr size_t kMinBatchBytes = size_t{8} << 10;
// It frees no more than this share of the heap, unless the request itself is larger.
constexpr size_t kMaxBatchShare = 64;
// The bytes of a shape of rank 3.
constexpr size_t kTypicalRecord = 96;
// Other requests can take the room that a sweep has made, or hold what it meant to evict.
constexpr int kMaxRounds = 32;
// The best window for a table can have thousands of shapes, and fails if a worker takes any of them
// meanwhile. After so many rounds a table looks from the top, where the records are large and few.
constexpr int kChoosyRounds = 4;

// Rough costs, in nanoseconds. A miss also takes about one for each byte that it writes.
constexpr size_t kMissCost = 20'000;
constexpr size_t kEvictionCost = 500;
// A miss should spend no more than this share of its time on scans.
constexpr size_t kScanShare = 8;
constexpr size_t kMinVictimsPerStep = 128;

constexpr size_t kWitnesses = 64;
// A shortage is remembered for this many times as long as it took to find.
constexpr int kShortageFactor = 16;

constexpr auto kForkPollInterval = std::chrono::microseconds(200);

[[noreturn]] void ThrowExhausted(size_t size, const std::string& why) {
  throw Error(ErrorCode::kExhausted,
              "the pool has no room for " + std::to_string(size) + " bytes: " + why);
}

[[noreturn]] void ThrowAllHeld(size_t size) {
  ThrowExhausted(size,
                 "entries that are held or in use are in the way; see `shapecache clients`, or "
                 "raise --memory-limit");
}

// Keeps other requests from allocating in a window while a sweep empties it.
class Reservation {
 public:
  Reservation(Store& store, Range window) : store_(store), window_(window) {
    Store::Access(store_)->placement.reservations().Add(window);
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { Store::Access(store_)->placement.reservations().Remove(window_); }

 private:
  Store& store_;
  const Range window_;
};

}  // namespace

void Sweeper::ThrowFull(size_t size) { ThrowExhausted(size, "it is full"); }

void Sweeper::RefuseIfKnownNotToFit(size_t size) {
  const size_t most = Store::Access(store_)->placement.RangeFor(SizeClassOf(size)).size();
  if (size > most) {
    ThrowExhausted(size, "it can hold at most " + std::to_string(most) +
                             " in one piece; raise --memory-limit");
  }
  if (shortage_.RulesOut(size)) ThrowAllHeld(size);
}

void Sweeper::MakeRoom(size_t size, const std::function<bool()>& attempt) {
  Outcome outcome = Outcome::kAllHeld;
  if (SizeClassOf(size) == SizeClass::kSmall) {
    outcome = EvictUntil(size, attempt, Pace::kUninterrupted);
  }
  // A small request gets here if a long sweep's window was in its way, or to be refused.
  if (outcome == Outcome::kAllHeld) {
    const MutexLock lock(long_sweep_mutex_);
    outcome = EvictUntil(size, attempt, Pace::kYielding);
  }
  if (outcome == Outcome::kAllHeld) ThrowAllHeld(size);
  if (outcome == Outcome::kBlocked) {
    ThrowExhausted(size, "nothing can be evicted until a forked worker has attached or ended");
  }
}

Sweeper::Outcome Sweeper::EvictUntil(size_t size, const std::function<bool()>& attempt, Pace pace) {
  const MutexLock lock(mutex_);
  // The sweep that this one waited for may have made room, or have found that there is none.
  for (int round = 0; !attempt(); ++round) {
    if (round == kMaxRounds || shortage_.RulesOut(size)) return Outcome::kAllHeld;
    if (const Outcome outcome = Evict(size, round, pace); outcome != Outcome::kDone) return outcome;
  }
  return Outcome::kDone;
}

Sweeper::Outcome Sweeper::Evict(size_t size, int round, Pace pace) {
  for (size_t due = hands_.ReviewDue(std::max(size, BatchBytes(size))); due > 0;) {
    due -= hands_.Review(due);
    if (pace == Pace::kYielding) mutex_.Yield();
  }
  // A request that is less than a batch can go by the last scan, since it has little to lose.
  if (size < BatchBytes(size)) {
    if (auto plan = MakePlan(size, round)) return CarryOut(*std::move(plan), pace);
  }
  const Clock::time_point start = Clock::now();
  if (!ScanLeases()) return Outcome::kBlocked;
  if (auto plan = MakePlan(size, round)) return CarryOut(*std::move(plan), pace);
  // Another sweep's window may have been all that was in the way.
  const bool alone = Store::Access(store_)->placement.reservations().empty();
  if (alone) RememberShortage(size, Clock::now() - start);
  return Outcome::kAllHeld;
}

std::optional<EvictionPolicy::Plan> Sweeper::MakePlan(size_t size, int round) {
  if (SizeClassOf(size) == SizeClass::kSmall && NearlyAllSmallRoomIsHeld()) return std::nullopt;
  if (!trie_.short_of_nodes()) {
    const bool keeps_failing = SizeClassOf(size) == SizeClass::kLarge && round >= kChoosyRounds;
    return keeps_failing ? policy_.PlanAnywhere(size)
                         : policy_.PlanForBlock(size, BatchBytes(size));
  }
  if (auto plan = policy_.PlanToAddNodes()) return plan;
  // The index cannot grow, so there is no room for more records than there are.
  const size_t used = Store::Access(store_)->placement.used_bytes(SizeClass::kSmall);
  if (IsNearlyAll(held_.bytes(SizeClass::kSmall), used)) return std::nullopt;
  return policy_.PlanToFreeNodes(BatchBytes(kTypicalRecord));
}

Sweeper::Outcome Sweeper::CarryOut(EvictionPolicy::Plan plan, Pace pace) {
  const Reservation reservation(store_, plan.window);
  for (Victims victims = std::move(plan.others);; victims = {}) {
    const Victims occupants = windows_.Occupants(plan.window, VictimsPerStep());
    victims.insert(victims.end(), occupants.begin(), occupants.end());
    Dropped dropped;
    if (!Drop(std::move(victims), DropCause::kEviction, dropped)) return Outcome::kBlocked;
    // The window is empty, or somebody has begun to use a record in it.
    if (dropped.shapes + dropped.packs + dropped.tables == 0 ||
        held_.FarthestIn(plan.window, Prefer::kLowest)) {
      return Outcome::kDone;
    }
    if (pace == Pace::kYielding) mutex_.Yield();
  }
}

void Sweeper::RememberShortage(size_t size, Clock::duration time_taken) {
  if (held_.scan_cost() < kMissCost) return;  // Such a scan is simply repeated.
  const SizeClass size_class = SizeClassOf(size);
  const size_t gap = held_.LargestGap(Store::Access(store_)->placement.RangeFor(size_class));
  // If a gap would fit this request, the want is of nodes or of victims, which any size has.
  shortage_.Remember(size_class, gap < size ? gap : 0, leases_.SampleCells(kWitnesses),
                     Clock::now() + kShortageFactor * time_taken);
}

// Room for as many requests of this size as it takes to pay for a scan.
size_t Sweeper::BatchBytes(size_t size) const {
  const size_t requests = held_.scan_cost() / ((kMissCost + size) / kScanShare);
  const size_t bytes = std::max(requests * size, kMinBatchBytes);
  return std::min(bytes, arena_.heap().size() / kMaxBatchShare / kGranule * kGranule);
}

// Each step of a sweep has a scan, and should take at least as long again.
size_t Sweeper::VictimsPerStep() const {
  return std::max(held_.scan_cost() / kEvictionCost, kMinVictimsPerStep);
}

// Whether so little is left to evict that a scan would cost the misses which it serves more than
// they take themselves.
bool Sweeper::IsNearlyAll(size_t held, size_t room) const {
  constexpr size_t kNearlyAll = 64;
  return room < held + std::min(held_.scan_cost() / kMissCost * kTypicalRecord, held / kNearlyAll);
}

bool Sweeper::NearlyAllSmallRoomIsHeld() const {
  Store::Access store(store_);
  const Placement& placement = store->placement;
  // Small records can also take the room of tables, apart from the part that is only for those.
  const size_t room =
      placement.RangeFor(SizeClass::kSmall).size() - placement.free_bytes(SizeClass::kSmall);
  const size_t of_tables = room - std::min(room, placement.used_bytes(SizeClass::kSmall));
  const size_t held =
      held_.bytes(SizeClass::kSmall) + std::min(held_.bytes(SizeClass::kLarge), of_tables);
  return IsNearlyAll(held, room);
}

std::optional<ClearResult> Sweeper::Clear(Caches caches) {
  const MutexLock lock(mutex_);
  Dropped dropped;
  // Packs first, since they keep their shapes and tables.
  for (const Trie trie : {Trie::kTads, Trie::kTables, Trie::kShapes}) {
    if (!(trie == Trie::kShapes ? caches.shapes : caches.tads)) continue;
    for (std::optional<Offset> next = Offset::kNone; next; mutex_.Yield()) {
      Victims victims;
      next = store_.Visit(*next, 32 * VictimsPerStep(), [&](const Record& record) {
        if (TrieOf(record.kind) == trie) victims.push_back(arena_.view().OffsetOf(&record));
      });
      if (!Drop(std::move(victims), DropCause::kClear, dropped)) return std::nullopt;
    }
  }
  const Store::Usage usage = store_.usage();
  return ClearResult{.shapes = {dropped.shapes, caches.shapes ? usage.shapes.entries : 0},
                     .tads = {dropped.packs, caches.tads ? usage.tads.entries : 0}};
}

void Sweeper::Freeze() {
  const MutexLock lock(mutex_);
  frozen_ = true;
}

bool Sweeper::Drop(Victims victims, DropCause cause, Dropped& dropped) {
  if (frozen_) return false;
  const auto record_at = [this](Offset victim) -> const Record& {
    return arena_.view().At<Record>(victim);
  };
  std::ranges::sort(victims);
  victims.erase(std::ranges::unique(victims).begin(), victims.end());
  // Tables that no pack uses go now. The others go with their last pack, so they must not be
  // looked at again.
  std::erase_if(victims, [&](Offset victim) {
    mutex_.AssumeLocked();
    if (record_at(victim).kind != Kind::kTable) return false;
    DropTable(record_at(victim), cause, dropped);
    return true;
  });

  const auto scan = [this] {
    mutex_.AssumeLocked();
    return ScanLeases() ? &held_ : nullptr;
  };
  const auto free_entry = [&](Offset victim) {
    mutex_.AssumeLocked();
    FreeEntry(record_at(victim), cause, dropped);
  };
  // Shapes that packs use can only be marked once those are gone.
  const auto later = std::ranges::stable_partition(
      victims, [&](Offset victim) { return !record_at(victim).referenced(); });
  return hazard::Sweep(std::span(victims.begin(), later.begin()), trie_, scan, free_entry) &&
         hazard::Sweep(later, trie_, scan, free_entry);
}

void Sweeper::FreeEntry(const Record& entry, DropCause cause, Dropped& dropped) {
  if (entry.kind == Kind::kShape) {
    store_.Free(entry, cause);
    ++dropped.shapes;
    return;
  }
  const auto [shape, table] = PackLists::PartsOf(entry);
  const bool keep_table = cause == DropCause::kEviction && KeepsTableWhenEvicted(entry);
  store_.Free(entry, cause);
  ++dropped.packs;
  shape->Unreference();
  table->Unreference();
  if (!keep_table) DropTable(*table, cause, dropped);
}

void Sweeper::DropTable(const Record& table, DropCause cause, Dropped& dropped) {
  if (!trie_.DropTable(table)) return;
  held_.Remove(arena_.view().OffsetOf(&table));  // No scan has come between, as for an entry.
  store_.Free(table, cause);
  ++dropped.tables;
}

bool Sweeper::ScanLeases() {
  if (frozen_) return false;
  // A fork that outlasted the last wait is stuck, and waiting again would slow every miss.
  const Clock::time_point deadline = Clock::now() + (blocked_ ? 0 : 1) * fork_patience_;
  blocked_ = !held_.Scan(leases_);
  while (blocked_ && Clock::now() < deadline) {
    std::this_thread::sleep_for(kForkPollInterval);
    blocked_ = !held_.Scan(leases_);
  }
  if (blocked_) on_blocked_();
  return !blocked_;
}

}  // namespace shapecache::internal
