#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "core/os/mutex.h"
#include "core/pool/eviction_policy.h"
#include "core/pool/lease_registry.h"
#include "core/pool/pool.h"
#include "core/pool/store.h"
#include "core/pool/striped_tries.h"

namespace shapecache::internal {

// Frees records, by the steps of hazard.h.
//
// Thread-safe. One sweep runs at a time, and holds no stripe's lock while it scans leases.
class Sweeper {
 public:
  enum class Outcome { kDone, kAllHeld, kBlocked };

  Sweeper(const Arena& arena, Store& store, StripedTries& tries, const LeaseRegistry& leases,
          std::chrono::milliseconds fork_patience)
      : arena_(arena),
        store_(store),
        tries_(tries),
        leases_(leases),
        fork_patience_(fork_patience),
        policy_(arena, store) {}

  // Evicts until `attempt`, which needs a block of `size` bytes, returns true.
  [[nodiscard]] Outcome MakeRoom(size_t size, const std::function<bool()>& attempt);

  // Returns nothing if it was blocked.
  [[nodiscard]] std::optional<ClearResult> Clear(Caches caches);

  // Waits for the sweep under way. All later ones are blocked, and read no lease.
  void Freeze();

  [[nodiscard]] uint64_t blocked_sweeps() const { return blocked_sweeps_.load(); }

 private:
  Outcome EvictCold(size_t size) SC_REQUIRES(mutex_);
  Outcome EvictWindow(size_t size) SC_REQUIRES(mutex_);
  // These return false if the sweep was blocked.
  bool Drop(Victims victims, DropCause cause) SC_REQUIRES(mutex_);
  bool DropEntries(std::span<const Record* const> entries, DropCause cause) SC_REQUIRES(mutex_);
  // Frees a shape or a pack that is unlinked.
  void FreeEntry(const Record& entry, DropCause cause) SC_REQUIRES(mutex_);
  void DropTable(const Record& table, DropCause cause);
  std::optional<OffsetSet> ScanLeases() SC_REQUIRES(mutex_);

  const Arena& arena_;
  Store& store_;
  StripedTries& tries_;
  const LeaseRegistry& leases_;
  const std::chrono::milliseconds fork_patience_;
  std::atomic<uint64_t> blocked_sweeps_ = 0;

  Mutex mutex_;  // Held for a whole sweep, and taken before any other lock.
  EvictionPolicy policy_ SC_GUARDED_BY(mutex_);
  ClearResult dropped_ SC_GUARDED_BY(mutex_);  // Since the last Clear began.
  bool blocked_ SC_GUARDED_BY(mutex_) = false;
  bool frozen_ SC_GUARDED_BY(mutex_) = false;
};

}  // namespace shapecache::internal
