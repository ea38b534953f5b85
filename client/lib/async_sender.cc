#include "client/lib/async_sender.h"

#include "client/lib/process_state.h"
#include "core/wire/handshake.h"

namespace shapecache::internal {

void AsyncSender::Send(const Key& key, Channel& channel) {
  if (!queue_ || !queue_->Push(key, HashKey(ProcessState::Get().seed(), key))) return;
  FrameWriter wake(FrameType::kWake, kProtocolVersion);
  channel.Notify(wake);
}

Clock::duration AsyncSender::StalledFor(Clock::time_point now) noexcept {
  if (!queue_) return {};
  const uint64_t taken = queue_->taken();
  if (std::exchange(taken_, taken) != taken || queue_->empty()) last_progress_ = now;
  return now - last_progress_;
}

}  // namespace shapecache::internal
