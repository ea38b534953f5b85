#pragma once

#include <cstdint>
#include <memory>

#include "client/lib/attachment.h"
#include "client/lib/process_lock.h"
#include "shapecache/stats.h"

namespace shapecache::internal {

// One client's attachments: the current one, and the retired ones that live handles still use. It
// adds up their statistics, and reports fallbacks and the memory of old pools to the daemon by
// writing them to the current attachment's lease.
//
// Its owner guards it with the process lock.
class AttachmentList {
 public:
  // Returns the attachment that serves hits, or null if there is none.
  [[nodiscard]] std::shared_ptr<Attachment> current() const noexcept;
  [[nodiscard]] bool connected() const noexcept SC_REQUIRES(process_mutex) {
    return !all_.empty() && all_.back()->connected();
  }
  // Returns the attachments, oldest first.
  [[nodiscard]] const Attachments& all() const noexcept { return all_; }

  // Makes `fresh` the current attachment, and retires the previous one.
  void Add(std::shared_ptr<Attachment> fresh) SC_REQUIRES(process_mutex);
  void RetireAll() noexcept SC_REQUIRES(process_mutex);
  void ForgetReleased() noexcept SC_REQUIRES(process_mutex);

  // Reports to the daemon that a request got a private copy. Without a connection, the count is
  // kept until the next one.
  void ReportFallback(Fallback reason) noexcept SC_REQUIRES(process_mutex);
  // Fills in `stats`, except for the fields that Session counts: misses, fallbacks, the private
  // cache and asynchronous copies.
  void Describe(LocalStats& stats) SC_REQUIRES(process_mutex);

  void AfterForkInChild() noexcept SC_REQUIRES(process_mutex);

 private:
  // The memory of earlier pools that this client's handles still keep.
  struct OldBytes {
    uint64_t all = 0;
    uint64_t copied = 0;  // The part of `all` that is in private copies of arenas (old_pools.h).
  };
  [[nodiscard]] OldBytes MeasureOldPools() const noexcept SC_REQUIRES(process_mutex);
  void Report() noexcept SC_REQUIRES(process_mutex);

  Attachments all_;
  uint64_t added_ = 0;
  uint64_t hits_of_released_ = 0;
  FallbackCounts unreported_{};
};

}  // namespace shapecache::internal
