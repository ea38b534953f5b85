#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>

namespace shapecache::internal {

// Busy-polls a socket for a moment before its caller goes to sleep on it. Most of a round trip is
// the time that a sleeping core takes to wake, and a daemon that has a core to itself answers
// sooner than that. But spinning only delays a daemon that is waiting for a core. So each spin that
// fails doubles the number of following calls that skip spinning, and a success reduces that number
// by only an eighth.
class Spinner {
 public:
  // Returns whether the socket became ready.
  bool Poll(pollfd& wanted) noexcept {
    if (skips_left_ > 0) {
      --skips_left_;
      return false;
    }
    const auto end = std::chrono::steady_clock::now() + kLongestSpin;
    do {
      if (poll(&wanted, 1, 0) > 0) {
        skips_ -= (skips_ + 7) / 8;
        return true;
      }
    } while (std::chrono::steady_clock::now() < end);
    skips_left_ = skips_ = std::min(2 * skips_ + 1, kMostSkips);
    return false;
  }

 private:
  static constexpr std::chrono::microseconds kLongestSpin{50};
  static constexpr int kMostSkips = 63;

  int skips_ = 0;
  int skips_left_ = 0;
};

}  // namespace shapecache::internal
