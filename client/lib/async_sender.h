#pragma once

#include <cstdint>

#include "client/lib/channel.h"
#include "core/wire/miss_queue.h"

namespace shapecache::internal {

// Sends the keys of one attachment's asynchronous misses through its miss queue, and watches what
// the daemon makes of them.
//
// Its owner guards it with the process lock.
class AsyncSender {
 public:
  // Throws Error if `queue_fd` cannot be mapped.
  explicit AsyncSender(int queue_fd) : queue_(queue_fd) {}

  [[nodiscard]] bool HasRoomFor(const Key& key) const noexcept { return queue_.HasRoomFor(key); }
  // Never waits, and drops a key that finds no room. Returns for how long the daemon has taken no
  // key, although some were waiting.
  Clock::duration Send(const Key& key, Channel& channel);

  // Whether keys have found no room in the pool since the last ForgetRefusals.
  [[nodiscard]] bool refused() const noexcept { return queue_.refusals() != refusals_; }
  void ForgetRefusals() noexcept { refusals_ = queue_.refusals(); }

 private:
  MissQueueWriter queue_;
  uint32_t refusals_ = 0;
  uint64_t taken_ = 0;
  Clock::time_point last_progress_;
};

}  // namespace shapecache::internal
