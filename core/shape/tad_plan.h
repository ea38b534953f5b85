// TAD calculation, as pure functions.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "core/shape/key.h"

namespace shapecache::internal {

inline constexpr int64_t kMaxTadCount = int64_t{1} << 28;

struct OuterAxis {
  int64_t extent = 0;
  int64_t stride = 0;
};

// Everything about a pack but its table.
struct TadPlan {
  std::vector<int64_t> words;  // The sub-tensor's shape.
  // The axes that the offsets run over, outermost first, with unit axes dropped and contiguous
  // ones merged. Never empty: one sub-tensor, and those of an empty input, are {count, stride 0}.
  std::vector<OuterAxis> outer;
  int64_t count = 0;  // The product of the outer extents.
};

// The number of sub-tensors. The key's words must be valid.
int64_t TadCount(const Key& key) noexcept;

// `key` must be a valid TAD key.
TadPlan PlanTad(const Key& key);

// Writes the offsets that `outer` spans, last axis fastest. `table` has room for exactly those.
// Shows `progress`, if it is not null, every few kilobytes.
void FillOffsets(std::span<const OuterAxis> outer, std::span<int64_t> table,
                 std::atomic<uint64_t>* progress = nullptr) noexcept;

// Changes a counter that others watch. They only ask whether it has changed, so lost updates do not
// matter, and this needs no read-modify-write.
inline void ShowProgress(std::atomic<uint64_t>& progress) noexcept {
  progress.store(progress.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

}  // namespace shapecache::internal
