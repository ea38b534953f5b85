#pragma once

#include <unistd.h>

#include <memory>
#include <string>

#include "client/lib/attachment.h"
#include "client/lib/channel.h"
#include "client/lib/failure.h"
#include "client/lib/process_lock.h"

namespace shapecache::internal {

// Finds a daemon and attaches to it: it connects, sends a hello frame, and makes an Attachment from
// the reply, called the welcome. After a failure it backs off exponentially.
//
// Its owner guards it with the process lock. Dial releases that lock while it waits, and no other
// thread may call Dial or Reset meanwhile.
class Dialer {
 public:
  // `runtime_dir` is as in ClientOptions.
  Dialer(const std::string& runtime_dir, std::string client_name);

  // Sends a hello, unless one is already pending, and waits for the welcome until `until`. Returns
  // null if the hello is still pending() or has failed. If the latest attachment in `known` is to
  // the same pool, the new one shares its mapping.
  std::shared_ptr<Attachment> Dial(Clock::time_point until, const Attachments& known)
      SC_REQUIRES(process_mutex);

  [[nodiscard]] bool pending() const noexcept { return channel_.reply_due(); }
  // Returns the connection on which the pending hello was sent.
  [[nodiscard]] Channel& channel() noexcept { return channel_; }
  // Returns the cause of the latest Dial that failed.
  [[nodiscard]] const Failure& failure() const noexcept { return failure_; }
  // Returns whether it is too soon after a failure to try again. It is always true if
  // SHAPECACHE_NO_DAEMON is set.
  [[nodiscard]] bool backing_off() const noexcept {
    return daemon_disabled_ || (!pending() && Clock::now() < next_try_);
  }
  // Returns the runtime directory to which the latest hello was sent.
  [[nodiscard]] const std::string& directory() const noexcept { return directory_; }

  // Drops a pending hello, and the back-off.
  void Reset() noexcept;

 private:
  void SayHello() SC_REQUIRES(process_mutex);
  std::shared_ptr<Attachment> Accept(const Frame& reply, const Attachments& known)
      SC_REQUIRES(process_mutex);

  const std::string runtime_dir_;
  const std::string client_name_;
  const bool daemon_disabled_;  // SHAPECACHE_NO_DAEMON is set, so every Dial fails.
  const pid_t first_pid_ = getpid();
  std::string directory_;
  Channel channel_;
  Clock::time_point next_try_;
  Clock::duration pause_{};
  Failure failure_{Fallback::kUnavailable, {ErrorCode::kUnavailable, ""}};
};

}  // namespace shapecache::internal
