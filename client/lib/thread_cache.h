#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "client/lib/attachment.h"
#include "client/lib/hold.h"

namespace shapecache::internal {

class Session;

// What one thread needs to hit in one client with no lock: spare holds, and counters of its own.
// It keeps its session and its attachment in memory, and ends with its thread.
//
// Only its thread uses it.
class ThreadCache {
 public:
  // The cache of the client that this thread used last, or null.
  static ThreadCache* Recent() noexcept { return recent_; }
  // Makes this thread's cache for `session` the recent one.
  static ThreadCache& For(Session& session) SC_EXCLUDES(process_mutex);
  // Destroys this thread's caches of closed sessions, which keep their pools' addresses reserved.
  static void DropClosed() noexcept SC_EXCLUDES(process_mutex) { Unlink(nullptr); }
  // Takes all of this thread's caches away, and gives it those that an earlier call took.
  static ThreadCache* ExchangeAll(ThreadCache* caches) noexcept {
    return std::exchange(recent_, caches);
  }

  explicit ThreadCache(Session& session);
  ThreadCache(const ThreadCache&) = delete;
  ThreadCache& operator=(const ThreadCache&) = delete;
  ~ThreadCache();

  // Whether hits for `session` may skip it altogether.
  [[nodiscard]] bool Serves(const Session* session) const noexcept {
    return !Rarely(direct_ != session) && !Rarely(spare_ == nullptr);
  }

  // Whether Hit can work, on an attachment that is not retired.
  [[nodiscard]] bool ready() const noexcept {
    return spare_ != nullptr && !attachment_->reader().retired();
  }
  // Moves to `attachment`, which is null or not retired, and takes holds if it has none. Returns
  // whether it has one now.
  bool Restock(const std::shared_ptr<Attachment>& attachment) noexcept SC_REQUIRES(process_mutex);
  // Returns up to `count` spares to the lease, where the thread that reads a reply can take them.
  void ReturnSpares(size_t count) noexcept SC_REQUIRES(process_mutex);

  struct Found {
    const Record* record = nullptr;
    Hold* hold = nullptr;

    [[nodiscard]] RecordHandle ToHandle() const noexcept {
      return {record, std::unique_ptr<Hold, HoldReleaser>(hold)};
    }
  };

  // The next two need a spare hold.

  // Looks `key` up, as a use of its record. Call CountHit if it is found.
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
    return Occupy(hold, record, attachment);
  }
  // Looks `key` up, and leaves no trace.
  Found Peek(const Key& key) noexcept {
    const Offset record = attachment_->reader().Find(key, *spare_->cell);
    if (record != Offset::kNone) return Occupy(*spare_, record, *attachment_);
    spare_->Clear();
    return {};
  }

  // Returns true for one hit in some thousands, which should also look after the connection.
  [[nodiscard]] bool CountHit(const Key& key) noexcept {
    // No other thread writes this counter, so it takes no read-modify-write.
    std::atomic<uint64_t>& hits = key.is_tad() ? counters_->tad_hits : counters_->shape_hits;
    const uint64_t count = hits.load(std::memory_order_relaxed) + 1;
    hits.store(count, std::memory_order_relaxed);
    return count % kHitsPerUpkeep == 0;
  }

  // Clears `hold` and keeps it as a spare, if it is of this cache's attachment and there is room.
  [[gnu::always_inline]] bool TryKeep(Hold& hold) noexcept {
    if (Rarely(hold.attachment != attachment_.get()) || Rarely(room_ == 0)) return false;
    hold.Clear();
    Keep(hold);
    return true;
  }

  [[nodiscard]] Attachment& attachment() const noexcept { return *attachment_; }

 private:
  static constexpr uint64_t kHitsPerUpkeep = 4096;

  // Takes this thread's cache for `wanted` out of its list, and destroys those of closed sessions.
  static ThreadCache* Unlink(const Session* wanted) noexcept SC_EXCLUDES(process_mutex);
  static void DestroyAll(void* ignored) noexcept;

  void Keep(Hold& hold) noexcept {
    hold.next_free = spare_;
    spare_ = &hold;
    --room_;
  }
  // `hold` is the first spare. The caller passes the attachment, so that it is not loaded again.
  Found Occupy(Hold& hold, Offset record, const Attachment& attachment) noexcept {
    spare_ = hold.next_free;
    ++room_;
    const Found found{&attachment.reader().RecordAt(record), &hold};
    hold.record.store(record, std::memory_order_relaxed);
    return found;
  }

  // Heads the list of this thread's caches. A plain pointer, so that reading it is one load.
  static inline constinit thread_local ThreadCache* recent_ = nullptr;

  const Session* const direct_;  // Null if the session records every request.
  Hold* spare_ = nullptr;
  uint32_t room_ = 0;  // For more spares; 0 without an attachment.
  HitCounters* counters_ = nullptr;
  std::shared_ptr<Attachment> attachment_;
  const std::shared_ptr<Session> session_;
  ThreadCache* next_ = nullptr;
};

}  // namespace shapecache::internal
