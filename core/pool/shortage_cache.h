#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "core/os/mutex.h"
#include "core/pool/block.h"
#include "core/pool/lease_registry.h"

namespace shapecache::internal {

// Remembers that held records leave no room, so that further requests are refused without a scan of
// the leases.
//
// A worker does not tell the daemon when it releases a record. So this class watches a sample of
// the cells that were set, and forgets the shortage as soon as one of them changes. It also forgets
// it at a deadline, in case the sample misses a release.
//
// Thread-safe.
class ShortageCache {
 public:
  // Notes that no block of that class can be allocated if it is larger than `largest`. That holds
  // until the time `until`, or until one of the cells in `witnesses` changes.
  void Remember(SizeClass size_class, size_t largest, std::vector<CellSample> witnesses,
                Clock::time_point until) {
    const MutexLock lock(mutex_);
    refusals_[size_class] = Refusal{largest, std::move(witnesses), until};
  }

  // Whether a shortage that still holds leaves no room for a block of `size` bytes.
  [[nodiscard]] bool RulesOut(size_t size) {
    const MutexLock lock(mutex_);
    std::optional<Refusal>& refusal = refusals_[SizeClassOf(size)];
    if (!refusal || size <= refusal->largest) return false;
    if (Clock::now() >= refusal->until || refusal->witnesses.empty() ||
        !std::ranges::all_of(refusal->witnesses, &CellSample::Unchanged)) {
      refusal.reset();
    }
    return refusal.has_value();
  }

 private:
  struct Refusal {
    size_t largest;
    std::vector<CellSample> witnesses;
    Clock::time_point until;
  };

  Mutex mutex_;
  PerSizeClass<std::optional<Refusal>> refusals_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
