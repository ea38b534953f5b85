#include "core/pool/lease_registry.h"

#include <fcntl.h>

#include <utility>
#include <vector>

namespace shapecache::internal {

uint64_t LeaseRegistry::Add(std::shared_ptr<const Lease> lease, bool heir) {
  const std::lock_guard lock(mutex_);
  leases_.emplace(++last_id_, std::move(lease));
  if (heir) ++heirs_;
  return last_id_;
}

void LeaseRegistry::Remove(uint64_t id) {
  const std::lock_guard lock(mutex_);
  departed_ += leases_.extract(id).mapped()->counters();
}

LeaseRegistry::Leases LeaseRegistry::Snapshot() const {
  const std::lock_guard lock(mutex_);
  return leases_;
}

LeaseCounters LeaseRegistry::Totals() const {
  const std::lock_guard lock(mutex_);
  LeaseCounters totals = departed_;
  for (const auto& [id, lease] : leases_) totals += lease->counters();
  return totals;
}

uint64_t LeaseRegistry::added() const {
  const std::lock_guard lock(mutex_);
  return last_id_;
}

// A client that attaches during a scan needs no care: all its lookups come after the marks. An heir
// does. If the scan misses an inherited hold, the parent let go after it forked, and so after it
// took fork.lock. Then the lock is still held after the scan, or the heir has been added since the
// scan began, or the child is dead.
std::optional<OffsetSet> LeaseRegistry::Scan() const {
  const uint64_t heirs_before = heirs();
  OffsetSet held(arena_size_);
  std::vector<Offset> holds;
  for (const auto& [id, lease] : Snapshot()) {
    lease->ReadHolds(holds);
    if (lease->holds_everything()) return std::nullopt;
    for (const Offset record : holds) held.Insert(record);
  }
  if (ForkUnderWay() || heirs() != heirs_before) return std::nullopt;
  return held;
}

bool LeaseRegistry::ForkUnderWay() const {
  if (fork_lock_fd_ < 0) return false;
  struct flock probe = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return fcntl(fork_lock_fd_, F_OFD_GETLK, &probe) != 0 || probe.l_type != F_UNLCK;
}

uint64_t LeaseRegistry::heirs() const {
  const std::lock_guard lock(mutex_);
  return heirs_;
}

}  // namespace shapecache::internal
