#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "core/os/mutex.h"

namespace shapecache::internal {

// A mutex that a long job can hand to waiting threads between its steps. To unlock a plain mutex
// and lock it again does not do that, since the job has it back before a waiting thread has woken.
class SC_LOCK_ATTRIBUTE(capability("mutex")) YieldingMutex {
 public:
  void Lock() SC_ACQUIRES() {
    if (mutex_.try_lock()) return;
    ++arrived_;
    mutex_.lock();
    ++admitted_;
  }
  void Unlock() SC_RELEASES() { mutex_.unlock(); }

  // Lets the threads that are waiting now have their turn, and then takes the lock back.
  void Yield() SC_REQUIRES(this) {
    const uint64_t waiting = arrived_.load();
    if (admitted_.load() == waiting) return;
    Unlock();
    while (admitted_.load() < waiting) std::this_thread::yield();
    Lock();
  }

  // See Mutex::AssumeLocked.
  void AssumeLocked() const noexcept SC_LOCK_ATTRIBUTE(assert_capability()) {}

 private:
  std::mutex mutex_;
  // How many threads have ever had to wait, and how many of those have got the lock.
  std::atomic<uint64_t> arrived_ = 0;
  std::atomic<uint64_t> admitted_ = 0;
};

}  // namespace shapecache::internal
