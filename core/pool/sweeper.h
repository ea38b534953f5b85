#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <span>

#include "core/pool/eviction_policy.h"
#include "core/pool/index.h"
#include "core/pool/lease_registry.h"
#include "core/pool/pool.h"
#include "core/pool/store.h"

namespace shapecache::internal {

// Frees records: the sweep's half of the hazard protocol that TrieReader describes.
//
// Thread-safe. One sweep runs at a time, and holds no stripe's lock while it scans leases.
// Invariant: a record is freed only if its link stayed marked from before a complete scan of the
// leases, which did not find it, until it was unlinked.
class Sweeper {
 public:
  enum class Outcome { kDone, kAllHeld, kBlocked };

  Sweeper(const Arena& arena, Store& store, Index& index, const LeaseRegistry& leases,
          std::chrono::milliseconds fork_patience)
      : arena_(arena),
        store_(store),
        index_(index),
        leases_(leases),
        fork_patience_(fork_patience),
        policy_(arena, store) {}

  // Evicts until `attempt`, which needs a block of `size` bytes, returns true.
  [[nodiscard]] Outcome MakeRoom(size_t size, const std::function<bool()>& attempt);

  // Returns nothing if it was blocked.
  [[nodiscard]] std::optional<ClearResult> Clear(Caches caches);

  // Waits for the sweep under way. All later ones are blocked.
  void Freeze();

  [[nodiscard]] uint64_t blocked_sweeps() const { return blocked_sweeps_.load(); }

 private:
  Outcome EvictCold(size_t size);
  Outcome EvictWindow(size_t size);
  // These return false if the sweep was blocked.
  bool Drop(Victims victims, DropCause cause);
  bool DropEntries(std::span<const Record* const> entries, DropCause cause);
  void DropTable(const Record& table, DropCause cause);
  std::optional<OffsetSet> ScanLeases();

  const Arena& arena_;
  Store& store_;
  Index& index_;
  const LeaseRegistry& leases_;
  const std::chrono::milliseconds fork_patience_;
  std::atomic<uint64_t> blocked_sweeps_ = 0;

  std::mutex mutex_;  // Held for a whole sweep, and taken before any other lock.
  EvictionPolicy policy_;
  ClearResult dropped_;  // Since the last Clear began.
  bool blocked_ = false;
  bool frozen_ = false;
};

}  // namespace shapecache::internal
