#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "client/lib/process_lock.h"
#include "core/arena/key_hash.h"

namespace shapecache::internal {

class Attachment;
class Session;
class ThreadCache;
struct Hold;

// Owns this process's open sessions and its attachments, and takes them through fork().
//
// A session belongs here until its Client is destroyed, and an attachment until its last handle is
// released. Each thread that has used one shares it for as long as it may be inside a lookup.
class ProcessState {
 public:
  // It is never destroyed, since other threads may look up while the process exits.
  static ProcessState& Get();

  // For the library's own hash tables.
  [[nodiscard]] const HashSeed& seed() const noexcept { return seed_; }

  void Add(std::shared_ptr<Session> session) SC_REQUIRES(process_mutex);
  // The caller drops the result after it has unlocked.
  std::shared_ptr<Session> Remove(Session& session) noexcept SC_REQUIRES(process_mutex);

  void Add(std::shared_ptr<Attachment> attachment) SC_REQUIRES(process_mutex);
  // Releases and drops every attachment that is retired and has no hold left, and shrinks the old
  // pools that the others keep.
  void ReleaseUnusedAttachments() noexcept SC_REQUIRES(process_mutex);

  // See PoolMapping::ForgetLifelineIfClosed.
  void ForgetClosedLifelines() noexcept SC_REQUIRES(process_mutex);

  // The program's own fork handlers can run between ours, when this thread has the lock and a child
  // still has its parent's lease. A hold that they release waits here until the fork is over.
  // Returns false, and does nothing, on any other occasion.
  bool DeferReleaseIfForking(Hold& hold) noexcept;

 private:
  // What the forking thread has put aside.
  struct Fork {
    explicit Fork(ThreadCache* caches) noexcept : thread_caches(caches) {}

    DeferCancellation defer_cancellation;
    ThreadCache* thread_caches;  // Without them, each release comes to DeferReleaseIfForking.
    Hold* released = nullptr;    // Linked by `next_free`.
  };

  ProcessState();

  static void BeforeFork() noexcept SC_ACQUIRES(process_mutex);
  static void AfterForkInParent() noexcept SC_RELEASES(process_mutex);
  static void AfterForkInChild() noexcept SC_RELEASES(process_mutex);
  void EndFork() noexcept SC_RELEASES(process_mutex);

  const HashSeed seed_ = RandomHashSeed();
  std::vector<std::shared_ptr<Session>> sessions_ SC_GUARDED_BY(process_mutex);
  std::vector<std::shared_ptr<Attachment>> attachments_ SC_GUARDED_BY(process_mutex);
  std::optional<Fork> fork_ SC_GUARDED_BY(process_mutex);
  // Relaxed, since a thread only asks whether it finds itself here. It keeps its id in a child.
  std::atomic<pthread_t> forking_thread_{};
};

}  // namespace shapecache::internal
