#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "client/lib/attachment.h"
#include "client/lib/hold.h"

namespace shapecache::internal {

class Session;

// What one thread needs to look up entries through one client without a lock: a list of spare holds
// (see hold.h), and its own hit counters. It keeps its session and its attachment alive, and is
// destroyed at the latest when its thread ends.
//
// Only its thread uses it.
class ThreadCache {
 public:
  // Returns the cache for the client that this thread used last, or null.
  static ThreadCache* Recent() noexcept { return recent_; }
  // Returns this thread's cache for `session`, creating it if need be, and makes it the Recent one.
  static ThreadCache& For(Session& session) SC_EXCLUDES(process_mutex);
  // Destroys this thread's caches for closed sessions, which would otherwise keep their pools'
  // address ranges reserved.
  static void DropClosed() noexcept SC_EXCLUDES(process_mutex) { Unlink(nullptr); }
  // Replaces this thread's list of caches with `caches`, and returns the old list. `caches` is null
  // or the result of an earlier call.
  static ThreadCache* ExchangeAll(ThreadCache* caches) noexcept {
    return std::exchange(recent_, caches);
  }

  explicit ThreadCache(Session& session);
  ThreadCache(const ThreadCache&) = delete;
  ThreadCache& operator=(const ThreadCache&) = delete;
  ~ThreadCache();

  // Returns whether the fast path may use this cache for `session`, without calling into the
  // session.
  [[nodiscard]] bool CanUseFastPath(const Session* session) const noexcept {
    return !Rarely(fast_path_session_ != session) && !Rarely(spare_ == nullptr);
  }

  // Returns whether the cache has a spare hold, and its attachment is not retired.
  [[nodiscard]] bool ready() const noexcept {
    return spare_ != nullptr && !attachment_->reader().retired();
  }
  // Switches to `attachment`, which is null or not retired, and takes spare holds from its lease if
  // the cache has none. Returns whether the cache now has a spare.
  bool Restock(const std::shared_ptr<Attachment>& attachment) noexcept SC_REQUIRES(process_mutex);
  // Gives up to `count` spares back to the lease, so that whichever thread reads the daemon's reply
  // can use them for the answers.
  void ReturnSpares(size_t count) noexcept SC_REQUIRES(process_mutex);

  struct Found {
    const Record* record = nullptr;
    Hold* hold = nullptr;

    [[nodiscard]] RecordHandle ToHandle() const noexcept {
      return {record, std::unique_ptr<Hold, HoldReleaser>(hold)};
    }
  };

  // The next two need a spare hold. Both return null pointers if they do not find `key`.

  // Looks `key` up, and marks its record as recently used. Call CountHit if it is found.
  template <Chains chains>
  [[gnu::always_inline]] Found Hit(const Key& key) noexcept {
    const Attachment& attachment = *attachment_;
    Hold& hold = *spare_;
    const Offset record = attachment.reader().Find<chains>(key, *hold.cell);
    if (Rarely(record == Offset::kNone)) {
      hold.Clear();
      return {};
    }
    attachment.uses().Set(record);
    return TakeSpareFor(hold, record, attachment);
  }
  // Looks `key` up without marking its record as used.
  Found Peek(const Key& key) noexcept {
    const Offset record = attachment_->reader().Find(key, *spare_->cell);
    if (record != Offset::kNone) return TakeSpareFor(*spare_, record, *attachment_);
    spare_->Clear();
    return {};
  }

  // Counts a hit. Returns true once in kHitsPerMaintenance, and the caller should then run
  // Session::RunMaintenance.
  [[nodiscard]] bool CountHit(const Key& key) noexcept {
    // No other thread writes this counter, so it needs no atomic read-modify-write.
    std::atomic<uint64_t>& hits = key.is_tad() ? counters_->tad_hits : counters_->shape_hits;
    const uint64_t count = hits.load(std::memory_order_relaxed) + 1;
    hits.store(count, std::memory_order_relaxed);
    return count % kHitsPerMaintenance == 0;
  }

  // Clears `hold` and keeps it as a spare. Returns false, and does nothing, if it belongs to
  // another attachment or the cache is full.
  [[gnu::always_inline]] bool TryKeep(Hold& hold) noexcept {
    if (Rarely(hold.attachment != attachment_.get()) || Rarely(room_ == 0)) return false;
    hold.Clear();
    Keep(hold);
    return true;
  }

  [[nodiscard]] Attachment& attachment() const noexcept { return *attachment_; }

 private:
  static constexpr uint64_t kHitsPerMaintenance = 4096;

  // Removes the cache for `wanted` from this thread's list and returns it, or returns null. It also
  // destroys the caches of other sessions that are closed.
  static ThreadCache* Unlink(const Session* wanted) noexcept SC_EXCLUDES(process_mutex);
  static void DestroyAll(void* ignored) noexcept;

  void Keep(Hold& hold) noexcept {
    hold.next_free = spare_;
    spare_ = &hold;
    --room_;
  }
  // Takes `hold`, which must be the first spare, for a handle to `record`. The caller passes the
  // attachment to save loading it again.
  Found TakeSpareFor(Hold& hold, Offset record, const Attachment& attachment) noexcept {
    spare_ = hold.next_free;
    ++room_;
    const Found found{&attachment.reader().RecordAt(record), &hold};
    hold.record.store(record, std::memory_order_relaxed);
    return found;
  }

  // The head of this thread's list of caches. It is a plain pointer, so that reading it is one
  // load.
  static inline constinit thread_local ThreadCache* recent_ = nullptr;

  // The session, or null if it records every request, which turns the fast path off.
  const Session* const fast_path_session_;
  Hold* spare_ = nullptr;
  uint32_t room_ = 0;  // How many more spares it may keep; 0 without an attachment.
  HitCounters* counters_ = nullptr;
  std::shared_ptr<Attachment> attachment_;
  const std::shared_ptr<Session> session_;
  ThreadCache* next_ = nullptr;
};

}  // namespace shapecache::internal
