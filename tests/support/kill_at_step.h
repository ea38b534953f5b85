#pragma once

#include <functional>

#include "tests/support/process.h"

namespace shapecache::test {

// Traces every thread of `victim`, calls `start`, and kills the victim just before its system call
// number `step`, from 1. Only calls that change files, mappings or sockets count. If `done` holds
// first, this kills the victim then, and returns false.
bool KillAtStep(Process& victim, int step, const std::function<void()>& start,
                const std::function<bool()>& done);

}  // namespace shapecache::test
