// A mutex whose rules clang's -Wthread-safety checks. Other compilers ignore the annotations.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#ifdef __clang__
#define SC_LOCK_ATTRIBUTE(attribute) __attribute__((attribute))
#else
#define SC_LOCK_ATTRIBUTE(attribute)
#endif

// The member may be used only while `mutex` is locked.
#define SC_GUARDED_BY(mutex) SC_LOCK_ATTRIBUTE(guarded_by(mutex))
// The caller must have locked `mutex`.
#define SC_REQUIRES(mutex) SC_LOCK_ATTRIBUTE(requires_capability(mutex))
// The caller must not have locked `mutex`.
#define SC_EXCLUDES(mutex) SC_LOCK_ATTRIBUTE(locks_excluded(mutex))
// The function locks, or unlocks, its argument. Without one, it does so to its own object.
#define SC_ACQUIRES(...) SC_LOCK_ATTRIBUTE(acquire_capability(__VA_ARGS__))
#define SC_RELEASES(...) SC_LOCK_ATTRIBUTE(release_capability(__VA_ARGS__))

namespace shapecache::internal {

using Clock = std::chrono::steady_clock;

class SC_LOCK_ATTRIBUTE(capability("mutex")) Mutex {
 public:
  void Lock() SC_ACQUIRES() { mutex_.lock(); }
  void Unlock() SC_RELEASES() { mutex_.unlock(); }
  [[nodiscard]] bool TryLock() SC_LOCK_ATTRIBUTE(try_acquire_capability(true)) {
    return mutex_.try_lock();
  }
  // Tells the analysis that the mutex is locked where it cannot see that, as in a callback that
  // runs under its caller's lock. It checks nothing.
  void AssumeLocked() const noexcept SC_LOCK_ATTRIBUTE(assert_capability()) {}

 private:
  friend class ConditionVariable;

  std::mutex mutex_;
};

// Locks a mutex for a scope.
template <typename Lockable>
class SC_LOCK_ATTRIBUTE(scoped_lockable) MutexLock {
 public:
  explicit MutexLock(Lockable& mutex) SC_ACQUIRES(mutex) : mutex_(mutex) { mutex_.Lock(); }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() SC_RELEASES() { mutex_.Unlock(); }

 private:
  Lockable& mutex_;
};

// Unlocks a locked mutex for a scope.
class SC_LOCK_ATTRIBUTE(scoped_lockable) MutexUnlock {
 public:
  explicit MutexUnlock(Mutex& mutex) SC_RELEASES(mutex) : mutex_(mutex) { mutex_.Unlock(); }
  MutexUnlock(const MutexUnlock&) = delete;
  MutexUnlock& operator=(const MutexUnlock&) = delete;
  ~MutexUnlock() SC_RELEASES() { mutex_.Lock(); }

 private:
  Mutex& mutex_;
};

// A wait may wake spuriously, so callers check their condition in a loop.
class ConditionVariable {
 public:
  void Wait(Mutex& mutex) SC_REQUIRES(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    condition_.wait(lock);
    lock.release();
  }
  void WaitUntil(Mutex& mutex, Clock::time_point deadline) SC_REQUIRES(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    condition_.wait_until(lock, deadline);
    lock.release();
  }
  void NotifyAll() noexcept { condition_.notify_all(); }

 private:
  std::condition_variable condition_;
};

}  // namespace shapecache::internal
