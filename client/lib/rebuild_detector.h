#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace shapecache::internal {

// Notices that a cache keeps building the same few tables, because they do not fit in it together.
//
// Not thread-safe.
class RebuildDetector {
 public:
  // Call for each table that is built, with a hash that identifies it. Returns true at most once:
  // when many costly tables in a row have each been built shortly before.
  bool Built(uint64_t hash, size_t bytes) noexcept {
    if (bytes < kCostlyBytes || repeats_ == kRepeatsToReport) return false;
    repeats_ = std::ranges::find(recent_, hash) != recent_.end() ? repeats_ + 1 : 0;
    recent_[built_++ % recent_.size()] = hash;
    return repeats_ == kRepeatsToReport;
  }

 private:
  static constexpr size_t kCostlyBytes = size_t{1} << 20;
  static constexpr int kRepeatsToReport = 16;

  std::array<uint64_t, 64> recent_{};
  size_t built_ = 0;
  int repeats_ = 0;
};

}  // namespace shapecache::internal
