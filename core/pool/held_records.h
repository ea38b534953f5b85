#pragma once

#include <cstddef>
#include <optional>

#include "core/pool/block.h"
#include "core/pool/lease_registry.h"
#include "core/pool/offset_set.h"
#include "core/pool/store.h"

namespace shapecache::internal {

// What the latest scan of the leases found held, with the shapes and tables of those packs. Right
// after a scan it is step S2 of hazard.h. Later it is a hint of what a sweep need not try to evict.
//
// Only the running sweep may use it.
// Invariant: each member is a record that has not been freed.
class HeldRecords {
 public:
  HeldRecords(const Arena& arena, Store& store)
      : arena_(arena.view()), store_(store), records_(arena.size()) {}

  // Returns false, and is then empty, if the scan cannot be completed now.
  [[nodiscard]] bool Scan(const LeaseRegistry& leases);
  // About how many nanoseconds the latest scan took. It is reckoned from what the scan read, and
  // not timed, so that eviction does not depend on the machine's load.
  [[nodiscard]] size_t scan_cost() const noexcept { return scan_cost_; }

  [[nodiscard]] bool Contains(Offset record) const noexcept { return records_.Contains(record); }
  [[nodiscard]] size_t bytes(SizeClass size_class) const noexcept { return bytes_[size_class]; }
  // For a record that the daemon itself is using. The next scan forgets it.
  void Add(Offset record) noexcept { records_.Insert(record); }
  // For a record that is being freed.
  void Remove(Offset record) noexcept { records_.Erase(record); }

  // A gap is a range that no held record overlaps. These take time in proportion to the held
  // records that they pass.
  [[nodiscard]] std::optional<Range> FindGap(size_t size, Range within, Prefer prefer) const;
  [[nodiscard]] size_t LargestGap(Range within) const;
  // The held block that overlaps `range`, and lies farthest from that end of it.
  [[nodiscard]] std::optional<Range> FarthestIn(Range range, Prefer from) const;

 private:
  // Drops what is no record, and adds the parts of packs. Returns how many records there are.
  size_t Resolve();

  const ArenaView arena_;
  Store& store_;
  OffsetSet records_;
  PerSizeClass<size_t> bytes_;
  size_t scan_cost_ = 0;
};

}  // namespace shapecache::internal
