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

// Owns this process's open sessions and its attachments, and runs their fork handlers.
//
// It owns a session until its Client is destroyed, and an attachment until its last handle is
// released. A thread that has used either also keeps a shared_ptr to it in its ThreadCache, so that
// it is not destroyed in the middle of a lookup.
class ProcessState {
 public:
  // Returns the one instance. It is never destroyed, since other threads may still make lookups
  // while the process exits.
  static ProcessState& Get();

  // Returns the seed for the library's private hash tables.
  [[nodiscard]] const HashSeed& seed() const noexcept { return seed_; }

  void Add(std::shared_ptr<Session> session) SC_REQUIRES(process_mutex);
  // Returns the pointer that owned `session`. The caller must destroy it only after releasing the
  // lock.
  std::shared_ptr<Session> Remove(Session& session) noexcept SC_REQUIRES(process_mutex);

  void Add(std::shared_ptr<Attachment> attachment) SC_REQUIRES(process_mutex);
  // Releases and drops every attachment that is retired and has no hold left, and shrinks the old
  // pools that the others keep.
  void ReleaseUnusedAttachments() noexcept SC_REQUIRES(process_mutex);

  // See PoolMapping::ForgetLifelineIfClosed.
  void ForgetClosedLifelines() noexcept SC_REQUIRES(process_mutex);

  // The program's own fork handlers can run between ours. At that point this thread holds the lock,
  // and a child still maps its parent's lease, so a hold cannot be released. If the calling thread
  // is forking, this queues `hold` to be released after the fork, and returns true. Otherwise it
  // does nothing and returns false.
  bool DeferReleaseIfForking(Hold& hold) noexcept;

 private:
  // The state that the forking thread keeps until the fork is over.
  struct Fork {
    explicit Fork(ThreadCache* caches) noexcept : thread_caches(caches) {}

    DeferCancellation defer_cancellation;
    // The thread's caches are taken from it, so that every release reaches DeferReleaseIfForking.
    ThreadCache* thread_caches;
    Hold* released = nullptr;  // The deferred releases, linked by `next_free`.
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
  // The thread that is inside fork(), if any. Accesses are relaxed, since a thread only compares
  // the value with its own id, which only it stores here. That id stays the same in the child.
  std::atomic<pthread_t> forking_thread_{};
};

}  // namespace shapecache::internal
