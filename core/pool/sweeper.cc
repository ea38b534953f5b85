#include "core/pool/sweeper.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "core/arena/hazard.h"

namespace shapecache::internal {
namespace {

// A sweep frees this much at once, to spread the cost of scanning the leases, but no more than
// this share of the arena.
constexpr size_t kBatchBytes = size_t{256} << 10;
constexpr size_t kBatchShare = 64;
// For a block above this share of the arena, the hand is unlikely to leave a hole that fits.
constexpr size_t kWindowShare = 32;
// Rounds of the hand before a window is emptied for a smaller block too, and rounds in all.
constexpr int kColdRounds = 4;
constexpr int kMaxRounds = 32;

constexpr auto kForkPollInterval = std::chrono::microseconds(200);

}  // namespace

Sweeper::Outcome Sweeper::MakeRoom(size_t size, const std::function<bool()>& attempt) {
  const MutexLock lock(mutex_);
  // The sweep that this one waited for may have made room enough.
  for (int round = 0; !attempt(); ++round) {
    if (round == kMaxRounds) return Outcome::kAllHeld;
    const bool contiguous = size > arena_.size() / kWindowShare || round >= kColdRounds;
    const Outcome outcome =
        contiguous && !tries_.short_of_nodes() ? EvictWindow(size) : EvictCold(size);
    if (outcome != Outcome::kDone) return outcome;
  }
  return Outcome::kDone;
}

Sweeper::Outcome Sweeper::EvictCold(size_t size) {
  const std::optional<OffsetSet> held = ScanLeases();
  if (!held) return Outcome::kBlocked;
  const size_t batch = std::min(kBatchBytes, arena_.size() / kBatchShare);
  Victims victims = policy_.Cold(std::max(size, batch), size, *held);
  if (victims.empty()) return Outcome::kAllHeld;
  return Drop(std::move(victims), DropCause::kEviction) ? Outcome::kDone : Outcome::kBlocked;
}

Sweeper::Outcome Sweeper::EvictWindow(size_t size) {
  std::optional<OffsetSet> held = ScanLeases();
  if (!held) return Outcome::kBlocked;
  const std::optional<Range> window = policy_.CheapestWindow(size, std::move(*held));
  if (!window) return Outcome::kAllHeld;

  // Reserve the window, so that other requests cannot allocate in it while we empty it.
  struct SetAside {
    SetAside(Store& owner, Range range) : store(owner) { store.SetAside(range); }
    ~SetAside() { store.SetAside({}); }
    Store& store;
  } const set_aside(store_, *window);
  return Drop(policy_.Occupants(*window), DropCause::kEviction) ? Outcome::kDone
                                                                : Outcome::kBlocked;
}

std::optional<ClearResult> Sweeper::Clear(Caches caches) {
  // Bounds the list of victims, and the time for which their links are marked.
  constexpr size_t kVictimsPerRound = 65536;
  const MutexLock lock(mutex_);
  dropped_ = {};
  // Packs first, since they keep their shapes and tables.
  for (const Trie trie : {Trie::kTads, Trie::kTables, Trie::kShapes}) {
    if (!(trie == Trie::kShapes ? caches.shapes : caches.tads)) continue;
    for (std::optional<Offset> next = Offset::kNone; next;) {
      Victims victims;
      WalkRecords(store_, *std::exchange(next, std::nullopt), [&](const Record& record) {
        if (victims.size() == kVictimsPerRound) next = arena_.view().OffsetOf(&record);
        if (!next && TrieOf(record.kind) == trie) victims.push_back(&record);
        return !next;
      });
      if (!Drop(std::move(victims), DropCause::kClear)) return std::nullopt;
    }
  }
  const Store::Usage usage = store_.usage();
  if (caches.shapes) dropped_.shapes.kept = usage.shapes.entries;
  if (caches.tads) dropped_.tads.kept = usage.tads.entries;
  return dropped_;
}

void Sweeper::Freeze() {
  const MutexLock lock(mutex_);
  frozen_ = true;
}

bool Sweeper::Drop(Victims victims, DropCause cause) {
  if (frozen_) return false;
  // Tables that no pack uses go now. The others go with their last pack, so they must not be
  // looked at again.
  std::erase_if(victims, [&](const Record* record) {
    if (record->kind != Kind::kTable) return false;
    DropTable(*record, cause);
    return true;
  });
  // Shapes that packs use can only be marked once those are gone.
  const auto later =
      std::ranges::partition(victims, [](const Record* record) { return !record->referenced(); });
  return DropEntries({victims.begin(), later.begin()}, cause) && DropEntries(later, cause);
}

bool Sweeper::DropEntries(std::span<const Record* const> entries, DropCause cause) {
  std::vector<Offset> victims;
  victims.reserve(entries.size());
  for (const Record* entry : entries) victims.push_back(arena_.view().OffsetOf(entry));
  const auto scan = [this] {
    mutex_.AssumeLocked();
    return ScanLeases();
  };
  const auto free_entry = [&](Offset victim) {
    mutex_.AssumeLocked();
    FreeEntry(arena_.view().At<Record>(victim), cause);
  };
  return hazard::Sweep(victims, tries_, scan, free_entry);
}

void Sweeper::FreeEntry(const Record& entry, DropCause cause) {
  if (entry.kind == Kind::kShape) {
    store_.Free(entry, cause);
    ++dropped_.shapes.dropped;
    return;
  }
  const Record& shape = entry.tad_shape();
  const Record& table = entry.table();
  store_.Free(entry, cause);
  ++dropped_.tads.dropped;
  shape.Unreference();
  table.Unreference();
  DropTable(table, cause);
}

void Sweeper::DropTable(const Record& table, DropCause cause) {
  if (tries_.DropTable(table)) store_.Free(table, cause);
}

std::optional<OffsetSet> Sweeper::ScanLeases() {
  if (frozen_) return std::nullopt;
  // A fork that outlasted the last wait is stuck, and waiting again would slow every miss.
  const auto deadline = std::chrono::steady_clock::now() + (blocked_ ? 0 : 1) * fork_patience_;
  std::optional<OffsetSet> held = leases_.Scan();
  while (!held && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kForkPollInterval);
    held = leases_.Scan();
  }
  blocked_ = !held;
  if (blocked_) ++blocked_sweeps_;
  return held;
}

}  // namespace shapecache::internal
