#pragma once

#include <chrono>
#include <cstdint>

#include "tests/fault/soak/scoreboard.h"
#include "tests/support/test_daemon.h"

namespace shapecache::test {

// A process that makes no progress for this long has hung.
inline constexpr std::chrono::seconds kHangTime{60};

// Looks up, holds, forks and checks, until the scoreboard says to stop.
void RunWorker(const TestDaemon& daemon, Scoreboard& board, int seat, uint64_t seed);

}  // namespace shapecache::test
