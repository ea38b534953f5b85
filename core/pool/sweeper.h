#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "core/os/mutex.h"
#include "core/pool/eviction_policy.h"
#include "core/pool/held_records.h"
#include "core/pool/lease_registry.h"
#include "core/pool/pool.h"
#include "core/pool/shortage.h"
#include "core/pool/store.h"
#include "core/pool/striped_trie.h"
#include "core/pool/yielding_mutex.h"

namespace shapecache::internal {

// Frees records, by the steps of hazard.h.
//
// Each sweep has to scan all leases. So the more that costs, the more a sweep frees at once, and
// the cost for one request stays about the same.
//
// Thread-safe. One sweep runs at a time, and holds no stripe's lock while it scans leases. A long
// one lets others run between its steps.
class Sweeper {
 public:
  // It calls `on_blocked` for each sweep that a fork keeps from freeing anything.
  Sweeper(const Arena& arena, Store& store, StripedTrie& trie, const LeaseRegistry& leases,
          std::chrono::milliseconds fork_patience, std::function<void()> on_blocked)
      : arena_(arena),
        store_(store),
        trie_(trie),
        leases_(leases),
        fork_patience_(fork_patience),
        on_blocked_(std::move(on_blocked)),
        held_(arena, store),
        hands_(arena, store, held_),
        windows_(arena, store, held_, hands_),
        policy_(store, hands_, windows_) {}

  // Runs `attempt`, which needs a block of `size` bytes, and evicts until that returns an entry.
  // Returns nothing if it would have to evict and may not block. Throws Error(kExhausted) if no
  // room can be made.
  template <typename Attempt>
  Interned WithRoom(size_t size, Blocking blocking, Attempt attempt) {
    Interned result = attempt();
    if (result.entry) return result;
    if (blocking == Blocking::kWithoutEviction) ThrowFull(size);
    RefuseIfKnownNotToFit(size);
    if (blocking == Blocking::kNever) return result;
    MakeRoom(size, [&] {
      result = attempt();
      return static_cast<bool>(result.entry);
    });
    return result;
  }

  // Returns nothing if it was blocked.
  [[nodiscard]] std::optional<ClearResult> Clear(Caches caches);

  // Waits for the step under way. All later sweeps are blocked, and read no lease.
  void Freeze();

 private:
  enum class Outcome { kDone, kAllHeld, kBlocked };
  // Whether a sweep lets others run between its steps.
  enum class Pace { kAtOnce, kInTurns };

  [[noreturn]] static void ThrowFull(size_t size);
  void RefuseIfKnownNotToFit(size_t size);
  void MakeRoom(size_t size, const std::function<bool()>& attempt);
  Outcome EvictUntil(size_t size, const std::function<bool()>& attempt, Pace pace);
  Outcome Evict(size_t size, int round, Pace pace) SC_REQUIRES(mutex_);
  std::optional<EvictionPolicy::Plan> MakePlan(size_t size, int round) SC_REQUIRES(mutex_);
  Outcome CarryOut(EvictionPolicy::Plan plan, Pace pace) SC_REQUIRES(mutex_);
  void RememberShortage(size_t size, Clock::duration time_taken) SC_REQUIRES(mutex_);

  [[nodiscard]] size_t BatchBytes(size_t size) const SC_REQUIRES(mutex_);
  [[nodiscard]] size_t VictimsPerStep() const SC_REQUIRES(mutex_);
  [[nodiscard]] bool IsNearlyAll(size_t held, size_t room) const SC_REQUIRES(mutex_);
  [[nodiscard]] bool NearlyAllSmallRoomIsHeld() const SC_REQUIRES(mutex_);

  struct Dropped {
    uint64_t shapes = 0;
    uint64_t packs = 0;
    uint64_t tables = 0;
  };
  // These return false if the sweep was blocked.
  bool Drop(Victims victims, DropCause cause, Dropped& dropped) SC_REQUIRES(mutex_);
  bool ScanLeases() SC_REQUIRES(mutex_);
  // Frees a shape or a pack that is unlinked.
  void FreeEntry(const Record& entry, DropCause cause, Dropped& dropped) SC_REQUIRES(mutex_);
  void DropTable(const Record& table, DropCause cause, Dropped& dropped) SC_REQUIRES(mutex_);

  const Arena& arena_;
  Store& store_;
  StripedTrie& trie_;
  const LeaseRegistry& leases_;
  const std::chrono::milliseconds fork_patience_;
  const std::function<void()> on_blocked_;
  Shortage shortage_;

  // Held by a sweep that goes in turns. So requests that race for one table empty one window.
  Mutex long_sweep_mutex_;
  YieldingMutex mutex_;  // Taken after that one, and before any other lock.
  HeldRecords held_ SC_GUARDED_BY(mutex_);
  Hands hands_ SC_GUARDED_BY(mutex_);
  WindowSearch windows_ SC_GUARDED_BY(mutex_);
  EvictionPolicy policy_ SC_GUARDED_BY(mutex_);
  bool blocked_ SC_GUARDED_BY(mutex_) = false;
  bool frozen_ SC_GUARDED_BY(mutex_) = false;
};

}  // namespace shapecache::internal
