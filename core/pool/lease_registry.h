#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/os/mutex.h"
#include "core/pool/lease.h"
#include "core/pool/offset_set.h"
#include "core/pool/version1_forks.h"

namespace shapecache::internal {

// A cell of a lease, and the record that it held when it was sampled.
struct CellSample {
  std::weak_ptr<const Lease> lease;
  uint32_t index = 0;
  Offset record = Offset::kNone;

  [[nodiscard]] bool Unchanged() const noexcept {
    const std::shared_ptr<const Lease> alive = lease.lock();
    return alive && alive->cell(index) == record;
  }
};

// An arena that a resize has replaced.
struct RetiredArena {
  uint64_t number = 0;  // The Pool::number() of its pool.
  uint64_t resident_bytes = 0;
};

// The leases of all attached clients.
//
// A resize retires them. A retired lease protects nothing. It stays here while its worker maps the
// old arena, so that its hits are counted and an operator can see who keeps that memory.
//
// Thread-safe. No lock is held while cells are read, so attaching never waits for a sweep.
class LeaseRegistry {
 public:
  // Pairs of a client's id and its lease, in ascending order of id.
  using Leases = std::vector<std::pair<uint64_t, std::shared_ptr<const Lease>>>;
  // Adds every lease that a parent has sent for its child, without waiting for any worker. Returns
  // false if one of them cannot be added now.
  using ReceiveChildren = std::function<bool()>;

  // See PoolOptions for `fork_lock_fd`.
  explicit LeaseRegistry(int fork_lock_fd) : version1_forks_(fork_lock_fd) {}

  // Sets the function that scans call to learn of forked children. They may call it until the pool
  // is frozen. Set it before adding a lease whose worker can fork.
  void SetReceiveChildren(ReceiveChildren receive);
  [[nodiscard]] Version1Forks& version1_forks() noexcept { return version1_forks_; }

  // Returns the client's id, which is higher than all before it.
  uint64_t Add(std::shared_ptr<const Lease> lease);
  // Removes a lease, which releases all its holds. Its counts stay in Totals. If the client has
  // forked, receive its children's leases first (invariant 3 of hazard.h).
  void Remove(uint64_t id);

  // Retires all current leases, which belong to `arena`. Call it once their pool is frozen, and no
  // further lease for that pool can arrive.
  void RetireAll(RetiredArena arena);
  [[nodiscard]] bool IsRetired(uint64_t id) const;
  [[nodiscard]] size_t retired_count() const;
  // Appends the clients of the retired leases to `clients`. It skips a peer that is listed already
  // and reports an old arena there, so that this memory is not shown twice.
  void AddRetiredClients(std::vector<ClientInfo>& clients) const;
  // Returns how many bytes of earlier pools workers keep alive. A worker does not say which whole
  // arenas it keeps, so this assumes that all workers keep the same ones.
  [[nodiscard]] uint64_t OldArenaTotal() const;

  // Returns the leases that are not retired, and whose ids are above `after`.
  [[nodiscard]] Leases Snapshot(uint64_t after = 0) const;
  // Returns the sums of the counters of all clients, past and present.
  [[nodiscard]] LeaseCounters Totals() const;

  // How many leases are not retired.
  [[nodiscard]] size_t size() const;
  // How many leases have ever been added.
  [[nodiscard]] uint64_t added() const;

  // How much a scan has read.
  struct ScanSize {
    size_t leases = 0;
    size_t cells = 0;
  };
  // Runs step S2 of hazard.h: adds every record that any client holds to `held`. Returns nothing if
  // the scan is incomplete, because a forked child may have holds that are in none of these leases.
  [[nodiscard]] std::optional<ScanSize> Scan(OffsetSet& held) const;

  // Looks at about `count` cells, evenly spread over all, and returns those that are set.
  [[nodiscard]] std::vector<CellSample> SampleCells(size_t count) const;

 private:
  [[nodiscard]] ReceiveChildren receive_children() const;

  Version1Forks version1_forks_;

  mutable Mutex mutex_;
  ReceiveChildren receive_children_ SC_GUARDED_BY(mutex_) = [] { return true; };
  std::map<uint64_t, std::shared_ptr<const Lease>> leases_ SC_GUARDED_BY(mutex_);
  std::map<uint64_t, std::pair<std::shared_ptr<const Lease>, RetiredArena>> retired_
      SC_GUARDED_BY(mutex_);
  uint64_t last_id_ SC_GUARDED_BY(mutex_) = 0;
  // The sums of the counters of the leases that have been removed.
  LeaseCounters departed_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
