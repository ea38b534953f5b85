#pragma once

#include <chrono>
#include <cstdint>

#include "tests/fault/soak/scoreboard.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {

// A process that makes no progress for this long has hung.
inline constexpr std::chrono::seconds kHangTime{60};

// What a worker or a forked child does with its descriptors as it starts.
enum class Startup {
  kPlain,
  // Starts a session, closes every descriptor, and opens files and sockets of its own.
  kDaemonise,
  // Works with 0, 1 and 2 closed, and then redirects them. A worker closes them before it connects.
  kCloseStreams,
};

// Looks up, holds, forks and checks, until the scoreboard says to stop.
void RunWorker(const TestDaemon& daemon, Scoreboard& board, int seat, Startup startup,
               uint64_t seed);

}  // namespace shapecache::test
