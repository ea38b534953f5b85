#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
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

// Implements a Client, apart from the fast path for hits in hit_path.cc. A lookup tries the arena,
// then asks the daemon, and then falls back to a private copy.
//
// ProcessState owns it from Open to Close. Threads that have used it keep it alive after that, so a
// thread that is still making lookups while the process exits gets private copies and does not
// crash.
//
// Thread-safe. Do not hold the process lock when you call it, unless the function is marked
// SC_REQUIRES. Keys must be valid.
class Session final : public std::enable_shared_from_this<Session> {
 public:
  static Session* Open(const ClientOptions& options, std::function<void()> check_interrupt);
  Session(const ClientOptions& options, std::function<void()> check_interrupt);
  void Close() noexcept;

  RecordHandle GetOrCreate(const Key& key);
  // Stores the answer to `keys[i]` in `answers[i]`. The answers must start out empty.
  void GetOrCreate(std::span<const Key> keys, std::span<RecordHandle> answers);
  // Like GetOrCreate, for a handle that will never be released. It does not count against the cap
  // on handles.
  RecordHandle GetOrCreatePin(const Key& key);
  bool Exists(const Key& key);
  // See MissForecast.
  uint64_t PoolBytesIfMissing(const Key& key);
  Stats PoolStats();
  LocalStats OwnStats();
  void PrintHandles(std::ostream& out);

  // Runs DaemonLink::Maintain, unless the lock is taken. The hit path calls this now and then, so
  // that a worker that never misses still notices a restart. Never waits.
  [[gnu::cold]] void RunMaintenance() noexcept;

  [[nodiscard]] bool closed() const noexcept { return closed_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool records_requests() const noexcept { return recorder_.enabled(); }
  // Adds a request to the trace that was answered without this session, such as a repeated Pin.
  void Trace(const Key& key) {
    if (records_requests()) recorder_.Trace(key);
  }

  // Only ProcessState calls these.
  void ForgetReleasedAttachments() noexcept SC_REQUIRES(process_mutex) {
    link_.attachments().ForgetReleased();
  }
  void AfterForkInChild() noexcept SC_REQUIRES(process_mutex);

 private:
  // What an asynchronous miss does if the miss queue is full: return a private copy without telling
  // the daemon, or wait for the daemon as an ordinary miss does.
  enum class IfQueueIsFull { kDropKey, kWait };

  struct Peek {
    bool has_entry = false;
    uint64_t pool_bytes = 0;  // The size of the pool, or 0 if the daemon is not answering.
  };

  // Looks `key` up without counting a hit or marking the record as used. It finds nothing in a dead
  // daemon's arena.
  Peek PeekAtLivePool(const Key& key);
  // These look `key` up in the arena, and return an empty handle if they fail. FindUnlocked also
  // fails if the thread's cache is not ready(). FindLocked first restocks the cache, so it may
  // still succeed.
  RecordHandle FindUnlocked(ThreadCache& cache, const Key& key) noexcept;
  RecordHandle FindLocked(ThreadCache& cache, const Key& key) noexcept SC_REQUIRES(process_mutex);
  // Queues `key` for the daemon and returns a private copy at once. Returns an empty handle if this
  // miss cannot be asynchronous, in which case the caller must call Resolve.
  RecordHandle MissWithoutWaiting(ThreadCache& cache, const Key& key, IfQueueIsFull if_full)
      SC_REQUIRES(process_mutex);
  // Answers every miss, from the daemon or else through FallBack.
  void Resolve(ThreadCache& cache, std::span<const Miss> misses) SC_REQUIRES(process_mutex);
  // Has the daemon answer as many of the misses as it can. If some are left, returns the reason.
  std::optional<Failure> AskDaemon(ThreadCache& cache, std::span<const Miss> misses)
      SC_REQUIRES(process_mutex);
  // Gives private copies to the misses that have no answer yet, or throws if the client is strict.
  void FallBack(std::span<const Miss> misses, const Failure& failure) SC_REQUIRES(process_mutex);
  // Sends `question` and returns the reply's payload. There is no fallback, so this throws if the
  // daemon does not answer.
  std::vector<int64_t> Ask(FrameWriter& question) SC_REQUIRES(process_mutex);

  const bool strict_;
  const bool async_misses_;
  std::atomic<bool> closed_ = false;
  RequestRecorder recorder_;
  DaemonLink link_;

  PrivateCache private_cache_ SC_GUARDED_BY(process_mutex);
  // The latest failure due to a full pool. Until `shortage_ends_`, a key that has a cached private
  // copy gets that copy without asking the daemon again.
  std::optional<Failure> shortage_ SC_GUARDED_BY(process_mutex);
  Clock::time_point shortage_ends_ SC_GUARDED_BY(process_mutex);
  uint64_t misses_ SC_GUARDED_BY(process_mutex) = 0;
  uint64_t async_copies_ SC_GUARDED_BY(process_mutex) = 0;
  FallbackCounts fallbacks_ SC_GUARDED_BY(process_mutex){};
  // Whether the next fallback logs a warning. Only the first one does, and none if
  // SHAPECACHE_NO_DAEMON is set.
  bool warning_due_ SC_GUARDED_BY(process_mutex);
};

}  // namespace shapecache::internal
