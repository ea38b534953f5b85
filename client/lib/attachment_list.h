#pragma once

#include <cstdint>
#include <memory>

#include "client/lib/attachment.h"
#include "client/lib/process_lock.h"
#include "shapecache/stats.h"

namespace shapecache::internal {

// One client's attachments: the current one, and the retired ones that its handles keep. It sums
// their counts, and reports to the daemon through the current one's lease.
//
// Its owner guards it with the process lock.
class AttachmentList {
 public:
  // Null if there is none that serves hits.
  [[nodiscard]] std::shared_ptr<Attachment> current() const noexcept;
  [[nodiscard]] bool connected() const noexcept SC_REQUIRES(process_mutex) {
    return !all_.empty() && all_.back()->connected();
  }
  // Oldest first.
  [[nodiscard]] const Attachments& all() const noexcept { return all_; }

  // Makes `fresh` the current one.
  void Add(std::shared_ptr<Attachment> fresh) SC_REQUIRES(process_mutex);
  void RetireAll() noexcept SC_REQUIRES(process_mutex);
  void ForgetReleased() noexcept SC_REQUIRES(process_mutex);

  // Tells the daemon, now or when there is one.
  void ReportFallback(Fallback reason) noexcept SC_REQUIRES(process_mutex);
  // Fills in all but the misses, the fallbacks and the private cache.
  void Describe(LocalStats& stats) SC_REQUIRES(process_mutex);

  void AfterForkInChild() noexcept SC_REQUIRES(process_mutex);

 private:
  // The memory that its handles keep of earlier pools.
  struct OldBytes {
    uint64_t all = 0;
    uint64_t copied = 0;
  };
  [[nodiscard]] OldBytes MeasureOldPools() const noexcept SC_REQUIRES(process_mutex);
  void Report() noexcept SC_REQUIRES(process_mutex);

  Attachments all_;
  uint64_t added_ = 0;
  uint64_t hits_of_released_ = 0;
  FallbackCounts unreported_{};
};

}  // namespace shapecache::internal
