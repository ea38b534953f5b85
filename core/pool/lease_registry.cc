#include "core/pool/lease_registry.h"

#include <utility>
#include <vector>

#include "core/arena/hazard.h"

namespace shapecache::internal {

void LeaseRegistry::SetReceiveChildren(ReceiveChildren receive) {
  const MutexLock lock(mutex_);
  receive_children_ = std::move(receive);
}

LeaseRegistry::ReceiveChildren LeaseRegistry::receive_children() const {
  const MutexLock lock(mutex_);
  return receive_children_;
}

uint64_t LeaseRegistry::Add(std::shared_ptr<const Lease> lease) {
  const MutexLock lock(mutex_);
  leases_.emplace(++last_id_, std::move(lease));
  return last_id_;
}

void LeaseRegistry::Remove(uint64_t id) {
  const MutexLock lock(mutex_);
  departed_ += leases_.extract(id).mapped()->counters();
}

LeaseRegistry::Leases LeaseRegistry::Snapshot(uint64_t after) const {
  const MutexLock lock(mutex_);
  return {leases_.upper_bound(after), leases_.end()};
}

LeaseCounters LeaseRegistry::Totals() const {
  const MutexLock lock(mutex_);
  LeaseCounters totals = departed_;
  for (const auto& [id, lease] : leases_) totals += lease->counters();
  return totals;
}

size_t LeaseRegistry::size() const {
  const MutexLock lock(mutex_);
  return leases_.size();
}

uint64_t LeaseRegistry::added() const {
  const MutexLock lock(mutex_);
  return last_id_;
}

// A client that attaches during a scan needs no care, since all its lookups come after the marks.
std::optional<LeaseRegistry::ScanSize> LeaseRegistry::Scan(OffsetSet& held) const {
  const uint64_t version1_children = version1_forks_.children();
  ScanSize size;
  bool everything_is_held = false;
  uint64_t last_scanned = 0;
  std::vector<Offset> holds;

  const auto scan_new_leases = [&] {
    bool any_has_forked = false;
    for (const auto& [id, lease] : Snapshot(last_scanned)) {
      lease->ReadHolds(holds);
      for (const Offset record : holds) held.Insert(record);
      any_has_forked |= lease->has_forked();
      everything_is_held |= lease->holds_everything();
      last_scanned = id;
      ++size.leases;
      size.cells += lease->cells_used();
    }
    return any_has_forked;
  };
  if (!hazard::ScanLeases(scan_new_leases, [this] { return receive_children()(); }) ||
      everything_is_held || version1_forks_.Overlapped(version1_children)) {
    return std::nullopt;
  }
  return size;
}

std::vector<CellSample> LeaseRegistry::SampleCells(size_t count) const {
  const Leases leases = Snapshot();
  size_t cells = 0;
  for (const auto& [id, lease] : leases) cells += lease->cells_used();
  const size_t stride = cells / count + 1;

  std::vector<CellSample> samples;
  size_t index = 0;
  for (const auto& [id, lease] : leases) {
    const uint32_t used = lease->cells_used();
    for (; index < used; index += stride) {
      const CellSample sample{lease, static_cast<uint32_t>(index), lease->cell(index)};
      if (sample.record != Offset::kNone) samples.push_back(sample);
    }
    index -= used;
  }
  return samples;
}

}  // namespace shapecache::internal
