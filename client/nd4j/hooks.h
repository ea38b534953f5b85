// Redirects libnd4j's requests for TAD packs to the pool.
#pragma once

#include <string>

namespace shapecache::nd4j {

// Call this before each Operation. The first call finds libnd4j and connects to the daemon. Returns
// false if the agent has given up, for example because it does not know this version of libnd4j.
// Thread-safe.
bool InstallHooks() noexcept;

// Turns the agent off, so that libnd4j serves all later operations from its own cache. The first
// call logs a warning with `cause`. Thread-safe.
void GiveUp(const std::string& cause) noexcept;

}  // namespace shapecache::nd4j
