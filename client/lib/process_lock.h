// The library's one lock, and its fork handlers.
//
// Hits and most releases take no lock. Everything else runs under this one, which is let go for
// every wait and every long computation. So fork() need only take it to see a consistent library,
// and never waits for the daemon.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "core/arena/key_hash.h"

namespace shapecache::internal {

using Clock = std::chrono::steady_clock;
using ProcessLock = std::unique_lock<std::mutex>;

std::mutex& ProcessMutex();
// For waiting under the lock. A forked child gets a new one.
std::condition_variable& ProcessCondition();

// For the library's own hash tables.
const HashSeed& ProcessSeed();

// Lets go of the lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(ProcessLock& lock) : lock_(lock) { lock_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  ProcessLock& lock_;
};

// Called under the lock, as may be the destructor.
class ForkObserver {
 public:
  virtual void BeforeFork() noexcept {}
  virtual void AfterForkInParent() noexcept {}
  virtual void AfterForkInChild() noexcept = 0;

 protected:
  ~ForkObserver() = default;
};

// For as long as `observer` lives. Call under the lock.
void ObserveForks(std::weak_ptr<ForkObserver> observer);

}  // namespace shapecache::internal
