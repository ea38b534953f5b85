#pragma once

#include <unistd.h>

#include <memory>
#include <string>

#include "client/lib/attachment.h"
#include "client/lib/channel.h"
#include "client/lib/failure.h"
#include "client/lib/process_lock.h"

namespace shapecache::internal {

// Finds a daemon and attaches to it.
//
// Its owner guards it with the process lock. While Dial has unlocked that, nobody else may dial or
// reset.
class Dialer {
 public:
  // `runtime_dir` is as in ClientOptions.
  Dialer(const std::string& runtime_dir, std::string client_name);

  // Says hello unless one is pending, and waits for the welcome until `until`. Returns null if the
  // hello is still pending, or has failed. If one in `known` has the same daemon, the new
  // attachment shares its mapping of the pool.
  std::shared_ptr<Attachment> Dial(Clock::time_point until, const Attachments& known)
      SC_REQUIRES(process_mutex);

  [[nodiscard]] bool pending() const noexcept { return channel_.reply_due(); }
  // That of the pending hello.
  [[nodiscard]] Channel& channel() noexcept { return channel_; }
  // Of the latest Dial that failed.
  [[nodiscard]] const Failure& failure() const noexcept { return failure_; }
  // Whether it is too soon after a failure to try again.
  [[nodiscard]] bool backing_off() const noexcept {
    return declined_ || (!pending() && Clock::now() < next_try_);
  }
  // The runtime directory of the latest hello.
  [[nodiscard]] const std::string& directory() const noexcept { return directory_; }

  // Drops a pending hello, and the back-off.
  void Reset() noexcept;

 private:
  void SayHello() SC_REQUIRES(process_mutex);
  std::shared_ptr<Attachment> Accept(const Frame& reply, const Attachments& known)
      SC_REQUIRES(process_mutex);

  const std::string runtime_dir_;
  const std::string client_name_;
  const bool declined_;  // The user wants no daemon, so every Dial fails.
  const pid_t first_pid_ = getpid();
  std::string directory_;
  Channel channel_;
  Clock::time_point next_try_;
  Clock::duration pause_{};
  Failure failure_{Fallback::kUnavailable, {ErrorCode::kUnavailable, ""}};
};

}  // namespace shapecache::internal
