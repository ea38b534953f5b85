// Computes TAD packs (see key.h), as pure functions.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "core/shape/key.h"

namespace shapecache::internal {

// A pack may have at most this many sub-tensors, for which its table takes 2 GiB.
inline constexpr int64_t kMaxTadCount = int64_t{1} << 28;

struct OuterAxis {
  int64_t extent = 0;
  int64_t stride = 0;
};

// Describes a pack completely, without computing its table of offsets.
struct TadPlan {
  std::vector<int64_t> words;  // The sub-tensor's shape.
  // The outer axes, which are those outside the sub-tensor, and over which the offsets run. The
  // outermost comes first, axes of extent 1 are dropped, and contiguous ones are merged. It is
  // never empty: if there is one sub-tensor, or the input is empty, it is the one axis {count,
  // stride 0}.
  std::vector<OuterAxis> outer;
  int64_t count = 0;  // The number of sub-tensors, which is the product of the outer extents.
};

// Returns the number of sub-tensors. The key's words must be valid.
int64_t TadCount(const Key& key) noexcept;

// `key` must be a valid TAD key.
TadPlan PlanTad(const Key& key);

// Writes the offset of every index over the axes `outer`, with the last axis varying fastest.
// `table` must have room for exactly those. If `progress` is not null, it calls ShowProgress on it
// every few kilobytes.
void FillOffsets(std::span<const OuterAxis> outer, std::span<int64_t> table,
                 std::atomic<uint64_t>* progress = nullptr) noexcept;

// Increments a counter that others watch to see that work is going on. They only ask whether it has
// changed, so lost updates do not matter, and a relaxed load and store suffice.
inline void ShowProgress(std::atomic<uint64_t>& progress) noexcept {
  progress.store(progress.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

}  // namespace shapecache::internal
