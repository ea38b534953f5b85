// The library's one lock.
//
// Hits and most releases take no lock. Everything else runs under this one, which is unlocked for
// every wait and every long computation. So fork() need only take it to see a consistent library,
// and never waits for the daemon. Releasing a shared handle may take it.
#pragma once

#include "core/os/mutex.h"

namespace shapecache::internal {

// It has no destructor to run, so other threads may use it while the process exits.
inline constinit Mutex process_mutex;

}  // namespace shapecache::internal
