// The library's one lock.
//
// Hits and most releases take no lock. Everything else runs under this one, which is unlocked for
// every wait for a reply and every long computation. So fork() need only take it to see a
// consistent library. Releasing a shared handle may take it.
#pragma once

#include "client/lib/defer_cancellation.h"
#include "core/os/mutex.h"

namespace shapecache::internal {

// It has no destructor to run, so other threads may use it while the process exits.
inline constinit Mutex process_mutex;

// Locks it for a scope, in which the thread cannot be cancelled.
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
