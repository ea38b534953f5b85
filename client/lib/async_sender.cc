#include "client/lib/async_sender.h"

#include <utility>

#include "client/lib/process_state.h"
#include "core/wire/handshake.h"

namespace shapecache::internal {

Clock::duration AsyncSender::Send(const Key& key, Channel& channel) {
  const Clock::time_point now = Clock::now();
  const uint64_t taken = queue_.taken();
  if (std::exchange(taken_, taken) != taken || queue_.empty()) last_progress_ = now;

  queue_.Push(key, HashKey(ProcessState::Get().seed(), key));
  if (queue_.ClaimWakeUp()) {
    FrameWriter wake(FrameType::kWake, kProtocolVersion);
    channel.Notify(wake);
  }
  return now - last_progress_;
}

}  // namespace shapecache::internal
