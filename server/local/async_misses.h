#pragma once

#include <memory>
#include <utility>

#include "core/os/mutex.h"
#include "core/pool/lease.h"
#include "core/wire/miss_queue.h"
#include "server/local/connection.h"

namespace shapecache::server {

// Adds the keys in one client's miss queue to the pool.
//
// One task reads all queues that are awake, in turns. So they occupy at most one helper thread, and
// leave the others to requests that somebody waits for. That task shares this object with the
// connection, so the keys of a worker that has just ended still arrive.
//
// Only the I/O thread calls it.
class AsyncMisses : public std::enable_shared_from_this<AsyncMisses> {
 public:
  AsyncMisses(Connections& all, IoExecutor executor, std::shared_ptr<internal::Lease> lease,
              int queue_fd)
      : all_(all), executor_(std::move(executor)), lease_(std::move(lease)), queue_(queue_fd) {}

  // Has the queue read in the background, until it stays empty.
  void Wake();
  // While a slow request is served, the connection reads no kWake frame, so this keeps reading.
  void KeepAwake(bool awake);
  // For when the client is done with the queue. The keys that are there still arrive, unless too
  // many closed queues are waiting already.
  void Close();

 private:
  static Task<> ReadInTurns(Connections& all);
  // Returns false if there were none.
  Task<bool> AddNextKeys();
  // Returns whether the queue needs no more turns until it is woken.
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
