#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "core/os/mutex.h"

namespace shapecache::internal {

// Decides when a request stops waiting for the daemon.
//
// Normally that is after its timeout. But if the request needs large offset tables and the daemon
// is seen to be filling a table, building a private copy would take just as long. The request then
// waits for as long as the daemon makes progress, up to one more second for each 32 MiB.
class Deadline {
 public:
  // `progress` is the current value of Attachment::fill_progress.
  Deadline(Clock::duration timeout, uint64_t progress) noexcept
      : first_(Clock::now() + timeout), time_(first_), progress_(progress) {}

  [[nodiscard]] Clock::time_point time() const noexcept { return time_; }

  // Call this once time() has passed, with the size of the tables that the request needs. Returns
  // whether it has moved time() later.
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
