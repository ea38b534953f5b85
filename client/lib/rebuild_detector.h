#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace shapecache::internal {

// Detects thrashing: a cache keeps building the same offset tables because they do not all fit in
// it. It remembers a few thousand tables, so it does not detect a longer cycle.
//
// Not thread-safe.
class RebuildDetector {
 public:
  // Call this for each table that is built, with a hash that identifies it. It ignores tables
  // smaller than kCostlyBytes. Returns true at most once: when the bytes of rebuilt tables have
  // come to exceed those of new tables by kBytesToReport.
  bool RecordBuild(uint64_t hash, size_t bytes) noexcept {
    if (bytes < kCostlyBytes || excess_bytes_ >= kBytesToReport) return false;
    Slot& slot = seen_[hash % seen_.size()];
    const auto fingerprint = static_cast<uint32_t>(hash >> 32);
    if (std::ranges::find(slot, fingerprint) != slot.end()) {
      excess_bytes_ += bytes;
    } else {
      excess_bytes_ -= std::min(excess_bytes_, bytes);
      slot = {fingerprint, slot[0]};
    }
    return excess_bytes_ >= kBytesToReport;
  }

 private:
  static constexpr size_t kCostlyBytes = size_t{64} << 10;
  static constexpr size_t kBytesToReport = size_t{256} << 20;

  // A slot has two fingerprints. With one, two tables that share a slot would keep replacing each
  // other, and would always look new.
  using Slot = std::array<uint32_t, 2>;

  std::array<Slot, 2048> seen_{};
  size_t excess_bytes_ = 0;
};

}  // namespace shapecache::internal
