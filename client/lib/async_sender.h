#pragma once

#include <cstdint>

#include "client/lib/channel.h"
#include "core/wire/miss_queue.h"

namespace shapecache::internal {

// Sends the keys of one attachment's asynchronous misses (ClientOptions::async_misses) to the
// daemon through the miss queue, a ring in shared memory. No reply comes, so it also tracks whether
// the daemon is reading the keys and whether they fit in the pool.
//
// Its owner guards it with the process lock.
class AsyncSender {
 public:
  // Throws Error if `queue_fd` cannot be mapped.
  explicit AsyncSender(int queue_fd) : queue_(queue_fd) {}

  [[nodiscard]] bool HasRoomFor(const Key& key) const noexcept { return queue_.HasRoomFor(key); }
  // Queues `key`, or drops it if the queue is full, and wakes the daemon through `channel` if need
  // be. Never waits. Returns how long keys have been waiting without the daemon taking any.
  Clock::duration Send(const Key& key, Channel& channel);

  // Returns whether the pool has had no room for a queued key since the last ForgetRefusals.
  [[nodiscard]] bool refused() const noexcept { return queue_.refusals() != refusals_; }
  void ForgetRefusals() noexcept { refusals_ = queue_.refusals(); }

 private:
  MissQueueWriter queue_;
  uint32_t refusals_ = 0;  // The queue's count of refusals at the last ForgetRefusals.
  uint64_t taken_ = 0;     // The daemon's read position at the last Send.
  Clock::time_point last_progress_;
};

}  // namespace shapecache::internal
