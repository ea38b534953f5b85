#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "client/lib/channel.h"
#include "core/wire/miss_queue.h"

namespace shapecache::internal {

// Sends the keys of one attachment's asynchronous misses, through its miss queue.
//
// Its owner guards it with the process lock.
class AsyncSender {
 public:
  // Whether to ask the daemon for a queue. It is asked once.
  [[nodiscard]] bool ShouldAsk() noexcept { return !std::exchange(asked_, true); }
  // Throws Error if `fd` cannot be mapped.
  void Open(int fd) { queue_.emplace(fd); }
  [[nodiscard]] bool is_open() const noexcept { return queue_.has_value(); }

  // Never waits. A key that finds the queue full is dropped, and is sent when it next misses.
  void Send(const Key& key, Channel& channel);

  // For how long keys have been waiting with none taken, as far as earlier calls have seen.
  [[nodiscard]] Clock::duration StalledFor(Clock::time_point now) noexcept;

 private:
  bool asked_ = false;
  std::optional<MissQueueWriter> queue_;
  uint64_t taken_ = 0;
  Clock::time_point last_progress_;
};

}  // namespace shapecache::internal
