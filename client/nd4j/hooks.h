// Puts libnd4j's TAD requests on the pool.
#pragma once

#include <string>

namespace shapecache::nd4j {

// Call before each Operation. The first call connects, and finds libnd4j. Returns false if the
// agent has given up, as it does if libnd4j is not one that it knows. Thread-safe.
bool InstallHooks() noexcept;

// Leaves all later operations to libnd4j. The first call warns, with `cause`. Thread-safe.
void GiveUp(const std::string& cause) noexcept;

}  // namespace shapecache::nd4j
