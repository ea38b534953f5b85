#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "client/lib/daemon_link.h"
#include "client/lib/hold.h"
#include "client/lib/private_cache.h"
#include "client/lib/request_recorder.h"
#include "client/lib/thread_cache.h"
#include "shapecache/client.h"

namespace shapecache::internal {

// All that a Client does but plain hits. It tries the arena, then the daemon, then a private copy.
//
// It owns itself until Close. Threads that have used it share it after that, so one that is still
// looking up when the process exits gets private copies, and no crash.
//
// Thread-safe. Do not hold the process lock. Keys must be valid.
class Session final : public ForkObserver, public std::enable_shared_from_this<Session> {
 public:
  static Session* Open(const ClientOptions& options);
  explicit Session(const ClientOptions& options);
  void Close() noexcept;

  Held GetOrCreate(const Key& key);
  // Fills `answers`, which are empty, one for each key.
  void GetOrCreate(std::span<const Key> keys, std::span<Held> answers);
  bool Exists(const Key& key);
  Stats PoolStats();
  LocalStats OwnStats();
  void PrintHandles(std::ostream& out);

  // Never waits. `cache` has a spare hold, and `key` need only be hashable.
  ThreadCache::Found HitWithUpkeep(ThreadCache& cache, const Key& key) noexcept;

  [[nodiscard]] bool closed() const noexcept { return closed_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool records_requests() const noexcept { return recorder_.enabled(); }
  // For a request that was answered without this session.
  void Trace(const Key& key) {
    if (records_requests()) recorder_.Trace(key);
  }

  void AfterForkInChild() noexcept override;

 private:
  struct Miss {
    const Key* key;
    Held* answer;
  };

  Held FindShared(ThreadCache& cache, const Key& key);
  // See DaemonLink. Does nothing if another thread has the lock.
  void Maintain() noexcept;
  void Resolve(ThreadCache& cache, std::span<const Miss> misses);
  // Answers as many as it can, and says why not the others.
  std::optional<Failure> AskDaemon(ThreadCache& cache, std::span<const Miss> misses,
                                   ProcessLock& lock);
  // Gives private copies to the misses that have no answer yet.
  void FallBack(std::span<const Miss> misses, const Failure& failure, ProcessLock& lock);
  // For requests that only the daemon can answer. Throws if it does not.
  DaemonLink::Reply Insist(FrameWriter& request, ProcessLock& lock);
  [[nodiscard]] Patience NewPatience(bool insist) const;

  const std::chrono::milliseconds deadline_;
  const bool strict_;
  std::atomic<bool> closed_ = false;
  RequestRecorder recorder_;

  // Under the process lock.
  std::shared_ptr<Session> self_;
  DaemonLink link_;
  PrivateCache private_cache_;
  // The pool's latest lack of room. For a while, keys with a private copy do not ask again.
  std::optional<Failure> shortage_;
  Clock::time_point shortage_ends_;
  uint64_t misses_ = 0;
  FallbackCounts fallbacks_{};
  bool warning_due_;  // The first fallback warns, unless going without a daemon is intended.
};

}  // namespace shapecache::internal
