#pragma once

#include <chrono>
#include <functional>

namespace shapecache::cli {

// Calls `show` at each `period`, and so redraws a terminal. If it throws an Error after it has
// worked once, the watch reports that and goes on, so it outlasts a restart of the daemon. Ends
// only by a signal or an exception.
[[noreturn]] void Watch(std::chrono::milliseconds period, bool json,
                        const std::function<void()>& show);

}  // namespace shapecache::cli
