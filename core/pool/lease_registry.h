#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "core/pool/lease.h"
#include "core/pool/offset_set.h"

namespace shapecache::internal {

// The leases of all attached clients.
//
// Thread-safe. No lock is held while cells are read, so attaching never waits for a sweep.
class LeaseRegistry {
 public:
  using Leases = std::map<uint64_t, std::shared_ptr<const Lease>>;

  // See PoolOptions for `fork_lock_fd`.
  LeaseRegistry(size_t arena_size, int fork_lock_fd)
      : arena_size_(arena_size), fork_lock_fd_(fork_lock_fd) {}

  // Returns the client's id. An heir's lease already holds what it inherited; the guard that came
  // with it may be closed once this returns.
  uint64_t Add(std::shared_ptr<const Lease> lease, bool heir);
  // Lets go of all that the client held, and keeps what it counted.
  void Remove(uint64_t id);

  [[nodiscard]] Leases Snapshot() const;
  // Of all clients, past and present.
  [[nodiscard]] LeaseCounters Totals() const;

  // How many leases have ever been added.
  [[nodiscard]] uint64_t added() const;

  // Step S2 of a sweep: everything that any client holds. Returns nothing if that cannot be known,
  // because a forked child may have holds that are in no lease yet.
  [[nodiscard]] std::optional<OffsetSet> Scan() const;

 private:
  [[nodiscard]] bool ForkUnderWay() const;
  [[nodiscard]] uint64_t heirs() const;

  const size_t arena_size_;
  const int fork_lock_fd_;

  mutable std::mutex mutex_;
  Leases leases_;
  uint64_t last_id_ = 0;
  uint64_t heirs_ = 0;
  LeaseCounters departed_;
};

}  // namespace shapecache::internal
