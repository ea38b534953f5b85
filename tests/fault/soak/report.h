#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <vector>

#include "tests/fault/soak/scoreboard.h"

namespace shapecache::test {

// Samples of one process, evenly spread over time.
struct Footprint {
  std::vector<int64_t> resident_bytes;
  std::vector<int64_t> descriptors;
};

// What the supervisor did and saw.
struct Findings {
  std::chrono::seconds duration{};
  uint64_t working_set_bytes = 0;
  uint64_t limit_bytes = 0;

  int64_t daemon_kills = 0;
  int64_t daemon_pauses = 0;
  int64_t worker_kills = 0;
  int64_t worker_pauses = 0;
  int64_t clears = 0;  // That succeeded, as for `resizes`.
  int64_t resizes = 0;
  int64_t directory_deletions = 0;
  int64_t daemon_overlaps = 0;  // A daemon was ready while the one that lost its files still ran.

  int64_t crashes = 0;
  int64_t hangs = 0;
  uint64_t evictions = 0;  // At least: a daemon that is killed while paused cannot be asked.
  uint64_t most_used_bytes = 0;
  int64_t overfull_pools = 0;     // Of those that were the last of their daemon.
  bool all_let_go = false;        // In the end the daemon had no client and no held byte.
  int64_t idle_descriptors = 0;   // Of the first daemon, before any client.
  int64_t final_descriptors = 0;  // Of the last daemon, once all clients have gone.

  Footprint last_daemon;
  std::array<Footprint, kLongLivedWorkers> workers;  // Without their private caches.
};

// Prints each result beside what it must be, and returns whether all are.
bool Judge(const Findings& findings, const Scoreboard& board, std::ostream& out);

}  // namespace shapecache::test
