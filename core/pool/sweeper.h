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
#include "core/pool/shortage_cache.h"
#include "core/pool/store.h"
#include "core/pool/striped_trie.h"
#include "core/pool/yielding_mutex.h"

namespace shapecache::internal {

// Evicts and frees records, by the steps of hazard.h. One such round is a sweep.
//
// Each sweep has to scan all leases. So the more a scan costs, the more a sweep frees at once, and
// the mean cost of a request stays about the same. A sweep is blocked, and can free no shape or
// pack, while a fork keeps its scan from completing, and once the pool is frozen.
//
// Thread-safe. One sweep runs at a time, and holds no stripe's lock while it scans leases. A long
// one lets others run between its steps.
class Sweeper {
 public:
  // A sweep waits up to `fork_patience` for a fork that blocks it, and calls `on_blocked` if it
  // gives up.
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

  // Calls `attempt`, which needs a block of `size` bytes, and evicts and retries until that returns
  // an entry. With Blocking::kNever, the result is empty if it would have to evict. Throws
  // Error(kExhausted) if no room can be made, or if `blocking` is kWithoutEviction and none is
  // free.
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

  // Drops the entries of `caches` that nobody holds. Returns nothing if it was blocked.
  [[nodiscard]] std::optional<ClearResult> Clear(Caches caches);

  // Waits for the running sweep to finish its current step. All sweeps are blocked from then on,
  // and read no lease.
  void Freeze();

 private:
  // kAllHeld means that records which are held or in use leave no room.
  enum class Outcome { kDone, kAllHeld, kBlocked };
  // Whether a sweep lets others run between its steps.
  enum class Pace { kUninterrupted, kYielding };

  [[noreturn]] static void ThrowFull(size_t size);
  void RefuseIfKnownNotToFit(size_t size);
  void MakeRoom(size_t size, const std::function<bool()>& attempt);
  Outcome EvictUntil(size_t size, const std::function<bool()>& attempt, Pace pace);
  Outcome Evict(size_t size, int round, Pace pace) SC_REQUIRES(mutex_);
  std::optional<EvictionPolicy::Plan> MakePlan(size_t size, int round) SC_REQUIRES(mutex_);
  Outcome CarryOut(EvictionPolicy::Plan plan, Pace pace) SC_REQUIRES(mutex_);
  void RememberShortage(size_t size, Clock::duration time_taken) SC_REQUIRES(mutex_);

  // Returns how many bytes a sweep should free, so that requests of `size` share the cost of a
  // scan.
  [[nodiscard]] size_t BatchBytes(size_t size) const SC_REQUIRES(mutex_);
  [[nodiscard]] size_t VictimsPerStep() const SC_REQUIRES(mutex_);
  // Whether `held` bytes leave so little of `room` to evict that scans would dominate the misses.
  [[nodiscard]] bool IsNearlyAll(size_t held, size_t room) const SC_REQUIRES(mutex_);
  // Whether IsNearlyAll is true of the room that small records may take.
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
  ShortageCache shortage_;

  // A sweep with Pace::kYielding holds this throughout. So requests that race for the same table
  // empty one window between them, and not one each.
  Mutex long_sweep_mutex_;
  // The running sweep holds this. It is taken after `long_sweep_mutex_`, and before any other lock.
  YieldingMutex mutex_;
  HeldRecords held_ SC_GUARDED_BY(mutex_);
  ClockHands hands_ SC_GUARDED_BY(mutex_);
  WindowSearch windows_ SC_GUARDED_BY(mutex_);
  EvictionPolicy policy_ SC_GUARDED_BY(mutex_);
  bool blocked_ SC_GUARDED_BY(mutex_) = false;  // A fork blocked the last scan.
  bool frozen_ SC_GUARDED_BY(mutex_) = false;
};

}  // namespace shapecache::internal
