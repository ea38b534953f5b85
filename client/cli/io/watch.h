#pragma once

#include <chrono>
#include <functional>

#include "client/cli/exit_code.h"

namespace shapecache::cli {

// Implements --watch: calls `show` every `period`. On a terminal it clears the screen first, unless
// `json` is set. If the first call fails, Watch returns its code or rethrows its error. A later
// Error is only reported, so that the watch survives a restart of the daemon.
ExitCode Watch(std::chrono::milliseconds period, bool json, const std::function<ExitCode()>& show);

}  // namespace shapecache::cli
