#pragma once

#include <functional>
#include <memory>

#include "core/os/mutex.h"
#include "core/pool/pool.h"
#include "shapecache/error.h"

namespace shapecache::server {

// Points to the pool that the daemon is serving. A resize replaces that pool with a new one.
//
// Thread-safe.
class LivePool {
 public:
  explicit LivePool(const internal::PoolOptions& options)
      : pool_(std::make_shared<internal::Pool>(options)) {}

  // Returns the current pool. The result keeps that pool in memory, so keep it only briefly, or
  // drop it at a resize.
  [[nodiscard]] std::shared_ptr<internal::Pool> get() const {
    const internal::MutexLock lock(mutex_);
    return pool_;
  }

  // Calls `work` with the current pool, and calls it again if a resize replaced the pool meanwhile.
  // So the last call's result, or its Error, applies to the pool that is being served.
  template <typename Work>
  void Use(Work work) const {
    for (;;) {
      const std::shared_ptr<internal::Pool> pool = get();
      try {
        work(*pool);
        if (pool == get()) return;
      } catch (const Error&) {
        if (pool == get()) throw;
      }
    }
  }

  // Freezes the current pool so that it never changes again, calls `cut_off_workers`, and only then
  // makes `successor` the current pool.
  void Replace(std::shared_ptr<internal::Pool> successor,
               const std::function<void()>& cut_off_workers) {
    const internal::MutexLock lock(mutex_);
    pool_->Freeze();
    cut_off_workers();
    successor->TakeOver(*pool_);
    pool_ = std::move(successor);
  }

  // A resize holds this from before it copies the first key until it has replaced the pool.
  [[nodiscard]] internal::Mutex& resize_mutex() noexcept { return resize_mutex_; }

 private:
  internal::Mutex resize_mutex_;
  mutable internal::Mutex mutex_;
  std::shared_ptr<internal::Pool> pool_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::server
