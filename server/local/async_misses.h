#pragma once

#include <memory>
#include <utility>

#include "core/pool/lease.h"
#include "core/wire/miss_queue.h"
#include "server/local/connection.h"

namespace shapecache::server {

// Adds the keys in one client's miss queue to the pool. The connection shares it with the task that
// reads the queue, so the keys of a worker that has just ended still arrive.
//
// Only the I/O thread calls it.
class AsyncMisses : public std::enable_shared_from_this<AsyncMisses> {
 public:
  AsyncMisses(Connections& all, std::shared_ptr<internal::Lease> lease, int queue_fd)
      : all_(all), lease_(std::move(lease)), queue_(queue_fd) {}

  // Reads the queue in the background, until it stays empty.
  void Wake(const IoExecutor& executor);
  // For when the connection ends.
  void Close() noexcept { queue_.Close(); }

 private:
  static Task<> Read(std::shared_ptr<AsyncMisses> self);

  Connections& all_;
  const std::shared_ptr<internal::Lease> lease_;
  internal::MissQueueReader queue_;
  bool reading_ = false;
};

}  // namespace shapecache::server
