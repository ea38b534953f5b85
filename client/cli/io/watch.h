#pragma once

#include <chrono>
#include <functional>

#include "client/cli/exit_code.h"

namespace shapecache::cli {

// Calls `show` at each `period`, and so redraws a terminal. If it fails after it has worked once,
// the watch reports that and goes on, so it outlasts a restart of the daemon. Returns only if the
// first call fails.
ExitCode Watch(std::chrono::milliseconds period, bool json, const std::function<ExitCode()>& show);

}  // namespace shapecache::cli
