// The process lock: the one mutex that guards the library's state in this process.
//
// Hits and most releases take no lock. Everything else runs under this one, which is released
// during every wait for a reply and every long computation. So the fork handlers need only take it
// to find the library in a consistent state. Releasing a shared handle may take it, so do not
// destroy one while you hold the lock.
#pragma once

#include "client/lib/defer_cancellation.h"
#include "core/os/mutex.h"

namespace shapecache::internal {

// The mutex has no destructor to run, so other threads may use it while the process exits.
inline constinit Mutex process_mutex;

// Holds the process lock for a scope, and disables cancellation of the thread meanwhile.
class SC_LOCK_ATTRIBUTE(scoped_lockable) ProcessLock {
 public:
  ProcessLock() SC_ACQUIRES(process_mutex) { process_mutex.Lock(); }
  ProcessLock(const ProcessLock&) = delete;
  ProcessLock& operator=(const ProcessLock&) = delete;
  ~ProcessLock() SC_RELEASES() { process_mutex.Unlock(); }

 private:
  DeferCancellation defer_cancellation_;
};

}  // namespace shapecache::internal
