#pragma once

#include <chrono>
#include <cstdint>

#include "tests/fault/soak/report.h"
#include "tests/fault/soak/scoreboard.h"

namespace shapecache::test {

// Runs a daemon and workers. Kills, pauses, clears and deletes the runtime directory at times that
// `seed` decides. The daemon is not replaced in the last fifth, so that one lives long enough for a
// leak to show. `board` is in shared memory.
Findings Supervise(std::chrono::seconds duration, uint64_t seed, Scoreboard& board);

}  // namespace shapecache::test
