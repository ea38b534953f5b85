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

// All that a Client does but plain hits. It tries the arena, then the daemon, then a private copy.
//
// ProcessState owns it from Open to Close. Threads that have used it share it after that, so one
// that is still looking up when the process exits gets private copies, and no crash.
//
// Thread-safe. Do not hold the process lock, unless a function requires it. Keys must be valid.
class Session final : public std::enable_shared_from_this<Session> {
 public:
  static Session* Open(const ClientOptions& options, std::function<void()> check_interrupt);
  Session(const ClientOptions& options, std::function<void()> check_interrupt);
  void Close() noexcept;

  RecordHandle GetOrCreate(const Key& key);
  // Fills `answers`, which are empty, one for each key.
  void GetOrCreate(std::span<const Key> keys, std::span<RecordHandle> answers);
  // For a handle that will never be released. It does not count against the cap on handles.
  RecordHandle GetOrCreatePin(const Key& key);
  bool Exists(const Key& key);
  // See MissForecast.
  uint64_t PoolBytesIfMissing(const Key& key);
  Stats PoolStats();
  LocalStats OwnStats();
  void PrintHandles(std::ostream& out);

  // Looks after the connection, for a worker that only hits. Never waits.
  [[gnu::cold]] void Upkeep() noexcept;

  [[nodiscard]] bool closed() const noexcept { return closed_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool records_requests() const noexcept { return recorder_.enabled(); }
  // For a request that was answered without this session.
  void Trace(const Key& key) {
    if (records_requests()) recorder_.Trace(key);
  }

  // These are for ProcessState.
  void ForgetReleasedAttachments() noexcept SC_REQUIRES(process_mutex) {
    link_.attachments().ForgetReleased();
  }
  void AfterForkInChild() noexcept SC_REQUIRES(process_mutex);

 private:
  enum class IfQueueIsFull { kDropKey, kWait };

  struct Peek {
    bool has_entry = false;
    uint64_t pool_bytes = 0;  // Or 0, if the daemon is not answering.
  };

  // Looks without counting a use. It finds nothing in a dead daemon's arena.
  Peek PeekAtLivePool(const Key& key);
  // Returns nothing where FindLocked may still succeed.
  RecordHandle FindUnlocked(ThreadCache& cache, const Key& key) noexcept;
  RecordHandle FindLocked(ThreadCache& cache, const Key& key) noexcept SC_REQUIRES(process_mutex);
  // Gives a miss a private copy at once, if this client and the key allow that. Else returns
  // nothing.
  RecordHandle MissWithoutWaiting(ThreadCache& cache, const Key& key, IfQueueIsFull if_full)
      SC_REQUIRES(process_mutex);
  void Resolve(ThreadCache& cache, std::span<const Miss> misses) SC_REQUIRES(process_mutex);
  // Answers as many as it can, and says why not the others.
  std::optional<Failure> AskDaemon(ThreadCache& cache, std::span<const Miss> misses)
      SC_REQUIRES(process_mutex);
  // Gives private copies to the misses that have no answer yet, or throws if the client is strict.
  void FallBack(std::span<const Miss> misses, const Failure& failure) SC_REQUIRES(process_mutex);
  // Returns the reply's payload. Only the daemon can answer, so this throws if it does not.
  std::vector<int64_t> Ask(FrameWriter& question) SC_REQUIRES(process_mutex);

  const bool strict_;
  const bool async_misses_;
  std::atomic<bool> closed_ = false;
  RequestRecorder recorder_;
  DaemonLink link_;

  PrivateCache private_cache_ SC_GUARDED_BY(process_mutex);
  // The pool's latest lack of room. For a while, keys with a private copy do not ask again.
  std::optional<Failure> shortage_ SC_GUARDED_BY(process_mutex);
  Clock::time_point shortage_ends_ SC_GUARDED_BY(process_mutex);
  uint64_t misses_ SC_GUARDED_BY(process_mutex) = 0;
  uint64_t async_copies_ SC_GUARDED_BY(process_mutex) = 0;
  FallbackCounts fallbacks_ SC_GUARDED_BY(process_mutex){};
  // The first fallback warns, unless going without a daemon is intended.
  bool warning_due_ SC_GUARDED_BY(process_mutex);
};

}  // namespace shapecache::internal
