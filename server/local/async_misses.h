#pragma once

#include <memory>
#include <utility>

#include "core/os/mutex.h"
#include "core/pool/lease.h"
#include "core/wire/miss_queue.h"
#include "server/local/connection.h"

namespace shapecache::server {

// Adds the keys in one client's miss queue to the pool. The miss queue is a ring in shared memory,
// to which a client writes the keys of misses that it does not wait for.
//
// A queue is awake while the daemon is polling it. One task reads all awake queues in turn. So they
// occupy at most one helper thread, and leave the others to requests that somebody waits for. That
// task and the connection share ownership of this object, so the keys of a worker that has just
// exited are still added.
//
// Only the I/O thread calls it.
class AsyncMisses : public std::enable_shared_from_this<AsyncMisses> {
 public:
  AsyncMisses(Connections& all, IoExecutor executor, std::shared_ptr<internal::Lease> lease,
              int queue_fd)
      : all_(all), executor_(std::move(executor)), lease_(std::move(lease)), queue_(queue_fd) {}

  // Starts reading the queue in the background, until it has stayed empty for a moment.
  void Wake();
  // While `awake` is set, the queue is polled even if it is empty. The connection sets it during a
  // slow request, when it cannot read the client's kWake frames.
  void KeepAwake(bool awake);
  // Call this when the client is done with the queue. Keys that are already in it are still added,
  // unless too many closed queues are waiting to be read.
  void Close();

 private:
  static Task<> ReadInTurns(Connections& all);
  // Adds the next batch of keys, on a helper thread. Returns false if the queue was empty.
  Task<bool> AddNextKeys();
  // Stops reading the queue if it is idle, and returns whether it did. Only Wake starts it again.
  bool TryToSleep();

  [[nodiscard]] bool closed() const { return lease_ == nullptr; }

  Connections& all_;
  const IoExecutor executor_;
  std::shared_ptr<internal::Lease> lease_;
  internal::MissQueueReader queue_;
  internal::Clock::time_point last_active_;
  bool awake_ = false;  // Whether it is in Connections::awake_queues.
  bool kept_awake_ = false;
};

}  // namespace shapecache::server
