#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "client/lib/attachment.h"
#include "client/lib/channel.h"
#include "client/lib/process_lock.h"
#include "shapecache/error.h"

namespace shapecache::internal {

// How long a call may wait for the daemon.
struct Patience {
  Clock::time_point deadline;
  // A call that has no private answer to give insists: it tries even where the last try failed.
  bool insist = false;

  // For a reply that has missed an earlier deadline.
  [[nodiscard]] Clock::time_point late_deadline() const noexcept {
    return insist ? deadline : Clock::time_point();
  }
};

// Why the daemon gave no answer. A value, since a client without a daemon meets it on every miss.
struct Failure {
  Fallback reason;
  Error error;
};

// Finds a daemon and attaches to it, with back-off.
//
// Call under the process lock, one thread at a time.
class Dialer {
 public:
  // `runtime_dir` is as in ClientOptions.
  Dialer(const std::string& runtime_dir, std::string client_name);

  // Returns null if that fails, and failure() then says why. A hello that is not answered in time
  // stays open for later calls.
  std::shared_ptr<Attachment> Dial(const Patience& patience, ProcessLock& lock);
  [[nodiscard]] const Failure& failure() const noexcept { return failure_; }

  // Whether only a Dial that insists could try now.
  [[nodiscard]] bool backing_off() const noexcept {
    return declined_ || (!pending_ && Clock::now() < next_try_);
  }

  // Drops a hello that is open, and the back-off.
  void Reset() noexcept;

 private:
  [[nodiscard]] Welcome SayHello() const;

  const std::string runtime_dir_;
  const std::string client_name_;
  const bool declined_;  // The user wants no daemon, so every Dial fails.
  std::optional<Welcome> pending_;
  Clock::time_point next_try_;
  Clock::duration pause_{};
  Failure failure_{Fallback::kUnavailable, {ErrorCode::kUnavailable, ""}};
};

}  // namespace shapecache::internal
