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
class Shortage {
 public:
  // Notes that no block of that class can be allocated if it is larger than `largest`. That holds
  // until the time `until`, or until one of the cells in `witnesses` changes.
  void Remember(SizeClass size_class, size_t largest, std::vector<CellSample> witnesses,
                Clock::time_point until) {
    const MutexLock lock(mutex_);
    memories_[size_class] = Memory{largest, std::move(witnesses), until};
  }

  // Whether a shortage that still holds leaves no room for a block of `size` bytes.
  [[nodiscard]] bool RulesOut(size_t size) {
    const MutexLock lock(mutex_);
    std::optional<Memory>& memory = memories_[SizeClassOf(size)];
    if (!memory || size <= memory->largest) return false;
    if (Clock::now() >= memory->until || memory->witnesses.empty() ||
        !std::ranges::all_of(memory->witnesses, &CellSample::Unchanged)) {
      memory.reset();
    }
    return memory.has_value();
  }

 private:
  struct Memory {
    size_t largest;
    std::vector<CellSample> witnesses;
    Clock::time_point until;
  };

  Mutex mutex_;
  PerSizeClass<std::optional<Memory>> memories_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
