#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace shapecache::test {

// The first workers live through the whole soak. The others are killed and replaced.
inline constexpr int kLongLivedWorkers = 2;
inline constexpr int kWorkers = 5;
// The working set: the requests from 0 up to this.
inline constexpr int64_t kKeys = 40'000;

// What the soak's workers and their children count, in memory that all share.
struct Scoreboard {
  using Counter = std::atomic<int64_t>;

  struct Seat {
    Counter rounds;  // Of the main thread, so that any hang there shows.
    Counter private_cache_bytes;
  };

  std::array<Seat, kWorkers> seats;
  Counter shared_answers;
  Counter private_answers;
  Counter wrong_answers;
  Counter forks;
  Counter daemonisations;
  Counter stream_closings;  // By a process that was connected.
  Counter connections_without_streams;
  Counter touched_descriptors;  // The program's own, by the library.
  Counter failed_children;      // Crashed, or hung.
  std::atomic<bool> stop;
};

}  // namespace shapecache::test
