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

// Remembers that held records leave no room, so that further requests are refused without a scan.
//
// No worker tells the daemon when it lets go. So this watches a sample of the cells that were set,
// and forgets as soon as one of them changes. A release that the sample misses shows when the
// memory expires.
//
// Thread-safe.
class Shortage {
 public:
  // No block of that class can be had that is larger than `largest`.
  void Remember(SizeClass size_class, size_t largest, std::vector<CellSample> witnesses,
                Clock::time_point until) {
    const MutexLock lock(mutex_);
    memories_[size_class] = Memory{largest, std::move(witnesses), until};
  }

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
