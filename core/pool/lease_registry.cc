#include "core/pool/lease_registry.h"

#include <algorithm>
#include <set>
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
  departed_ += retired_.contains(id) ? retired_.extract(id).mapped().first->counters()
                                     : leases_.extract(id).mapped()->counters();
}

void LeaseRegistry::RetireAll(RetiredArena arena) {
  const MutexLock lock(mutex_);
  for (auto& [id, lease] : leases_) retired_.try_emplace(id, std::move(lease), arena);
  leases_.clear();
}

bool LeaseRegistry::IsRetired(uint64_t id) const {
  const MutexLock lock(mutex_);
  return retired_.contains(id);
}

size_t LeaseRegistry::retired_count() const {
  const MutexLock lock(mutex_);
  return retired_.size();
}

void LeaseRegistry::AddRetiredClients(std::vector<ClientInfo>& clients) const {
  std::set<Peer> reporting;
  for (const ClientInfo& client : clients) {
    if (client.old_arena_bytes > 0) reporting.insert(client.peer);
  }
  const MutexLock lock(mutex_);
  for (const auto& [id, retired] : retired_) {
    ClientInfo client = retired.first->Describe();
    if (reporting.contains(client.peer)) continue;
    client.id = id;
    client.old_arena_bytes += retired.second.resident_bytes;
    client.on_old_pool = true;
    clients.push_back(std::move(client));
  }
}

uint64_t LeaseRegistry::OldArenaTotal() const {
  const MutexLock lock(mutex_);
  OldArenaBytes total;
  std::set<uint64_t> arenas;
  for (const auto& [id, retired] : retired_) {
    if (arenas.insert(retired.second.number).second) total.whole += retired.second.resident_bytes;
  }
  for (const auto& [id, lease] : leases_) {
    const OldArenaBytes own = lease->old_arena_bytes();
    total = {.copied = total.copied + own.copied, .whole = std::max(total.whole, own.whole)};
  }
  return total.copied + total.whole;
}

LeaseRegistry::Leases LeaseRegistry::Snapshot(uint64_t after) const {
  const MutexLock lock(mutex_);
  return {leases_.upper_bound(after), leases_.end()};
}

LeaseCounters LeaseRegistry::Totals() const {
  const MutexLock lock(mutex_);
  LeaseCounters totals = departed_;
  for (const auto& [id, lease] : leases_) totals += lease->counters();
  for (const auto& [id, retired] : retired_) totals += retired.first->counters();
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
      everything_is_held || version1_forks_.ScanMayHaveMissedChild(version1_children)) {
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
