#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "core/os/mutex.h"

namespace shapecache::internal {

// When a request stops waiting for the daemon.
//
// That is after its timeout, unless the request needs large tables and the daemon is seen to be
// filling one. A private copy would take as long, so the request then waits for as long as progress
// goes on, up to a further second for each 32 MiB.
class Deadline {
 public:
  // `progress` is the daemon's counter now.
  Deadline(Clock::duration timeout, uint64_t progress) noexcept
      : first_(Clock::now() + timeout), time_(first_), progress_(progress) {}

  [[nodiscard]] Clock::time_point time() const noexcept { return time_; }

  // Call once time() has passed. Returns whether it is later now.
  bool Extend(uint64_t progress, uint64_t table_bytes) noexcept {
    const Clock::time_point now = Clock::now();
    const Clock::time_point last = first_ + std::chrono::seconds(table_bytes / kBytesPerSecond);
    if (progress == progress_ || now >= last) return false;
    progress_ = progress;
    time_ = std::min(now + kCheckInterval, last);
    return true;
  }

 private:
  static constexpr uint64_t kBytesPerSecond = uint64_t{32} << 20;
  static constexpr std::chrono::seconds kCheckInterval{1};

  const Clock::time_point first_;
  Clock::time_point time_;
  uint64_t progress_;
};

}  // namespace shapecache::internal
