#pragma once

#include <cstddef>
#include <optional>

#include "core/pool/block.h"
#include "core/pool/lease_registry.h"
#include "core/pool/offset_set.h"
#include "core/pool/store.h"

namespace shapecache::internal {

// The set of records that the latest scan of the leases found held, with the shapes and tables of
// the packs among them. Right after a scan it is the result of step S2 of hazard.h. Later it is
// only a hint of which records a sweep need not try to evict.
//
// Not thread-safe. Only the running sweep may use it.
// Invariant: each member is a record that has not been freed.
class HeldRecords {
 public:
  HeldRecords(const Arena& arena, Store& store)
      : arena_(arena.view()), store_(store), records_(arena.size()) {}

  // Replaces the set by scanning `leases`. Returns false, and leaves the set empty, if the scan
  // cannot be completed now.
  [[nodiscard]] bool Scan(const LeaseRegistry& leases);
  // Returns about how many nanoseconds the latest scan took. That is estimated from how much the
  // scan read, and not timed, so that eviction does not depend on the machine's load.
  [[nodiscard]] size_t scan_cost() const noexcept { return scan_cost_; }

  [[nodiscard]] bool Contains(Offset record) const noexcept { return records_.Contains(record); }
  [[nodiscard]] size_t bytes(SizeClass size_class) const noexcept { return bytes_[size_class]; }
  // Adds a record that the daemon itself is using. The next scan forgets it.
  void Add(Offset record) noexcept { records_.Insert(record); }
  // Removes a record that is about to be freed.
  void Remove(Offset record) noexcept { records_.Erase(record); }

  // A gap is a range that no held record overlaps. FindGap returns one of `size` bytes, and
  // LargestGap the size of the largest. Both take time in proportion to the held records they pass.
  [[nodiscard]] std::optional<Range> FindGap(size_t size, Range within, Prefer prefer) const;
  [[nodiscard]] size_t LargestGap(Range within) const;
  // Returns the held block that overlaps `range` and lies farthest from the end of it that `from`
  // names, if there is one.
  [[nodiscard]] std::optional<Range> FarthestIn(Range range, Prefer from) const;

 private:
  // Drops the offsets at which no record starts, since a lease may contain anything, and adds the
  // shape and the table of each pack. Returns how many records the set then has.
  size_t Resolve();

  const ArenaView arena_;
  Store& store_;
  OffsetSet records_;
  PerSizeClass<size_t> bytes_;
  size_t scan_cost_ = 0;
};

}  // namespace shapecache::internal
