#pragma once

#include <functional>

#include "tests/support/process.h"

namespace shapecache::test {

// Traces the threads that `victim` has now, calls `start`, and kills the victim just before its
// system call number `step`, from 1. Only calls that open, change or close a file or a socket, or
// that move or end a mapping, count. If `done` holds first, this kills the victim then, and returns
// false. Neither function may throw.
bool KillAtStep(Process& victim, int step, const std::function<void()>& start,
                const std::function<bool()>& done);

}  // namespace shapecache::test
