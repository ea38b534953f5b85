#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "client/lib/attachment.h"
#include "client/lib/dialer.h"
#include "client/lib/process_lock.h"
#include "shapecache/stats.h"

namespace shapecache::internal {

// One client's tie to whichever daemon is running: its current attachment, those that old handles
// keep, and the turns that its threads take at the socket.
//
// Call under the process lock.
class DaemonLink {
 public:
  // Valid until the lock is let go. The caller puts any records that it names into cells, and then
  // calls Acknowledge.
  struct Reply {
    std::shared_ptr<Attachment> attachment;
    Frame frame;

    void Acknowledge() const noexcept;
  };

  DaemonLink(const std::string& runtime_dir, std::string client_name)
      : dialer_(runtime_dir, std::move(client_name)) {}

  // Null before the first attachment. It serves hits even if its daemon is gone.
  [[nodiscard]] const std::shared_ptr<Attachment>& current() const noexcept { return current_; }
  // All that are not released, the current one last.
  [[nodiscard]] std::vector<Attachment*> attachments() const;

  // These two may let go of the lock, and attach if need be.
  std::optional<Failure> Connect(const Patience& patience, ProcessLock& lock);
  std::variant<Reply, Failure> Call(FrameWriter& request, const Patience& patience,
                                    ProcessLock& lock);

  // Whether a call that does not insist would fail at once, with dial_failure().
  [[nodiscard]] bool backing_off() const noexcept {
    return !busy_ && !(current_ && current_->connected()) && dialer_.backing_off();
  }
  [[nodiscard]] const Failure& dial_failure() const noexcept { return dialer_.failure(); }

  // Never waits. Notices a restart, takes a step towards reattaching, and releases old arenas.
  void Maintain(ProcessLock& lock);

  // Tells the daemon, now or when there is one.
  void ReportFallback(Fallback reason) noexcept;

  // Fills in all but the misses, the fallbacks and the private cache.
  void Describe(LocalStats& stats);

  // Retires everything, and never attaches again.
  void Close() noexcept;
  void AfterForkInChild() noexcept;

 private:
  class Turn;

  std::optional<Failure> EnsureConnected(const Patience& patience, ProcessLock& lock);
  void RetireCurrent();
  void TendRetired() noexcept;
  void Report() noexcept;

  Dialer dialer_;
  std::shared_ptr<Attachment> current_;
  std::vector<std::shared_ptr<Attachment>> retired_;
  bool busy_ = false;  // A thread has the turn.
  bool closed_ = false;
  uint64_t attachments_made_ = 0;
  uint64_t hits_of_released_ = 0;
  FallbackCounts unreported_{};
};

}  // namespace shapecache::internal
