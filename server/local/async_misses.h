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
  AsyncMisses(Connections& all, IoExecutor executor, std::shared_ptr<internal::Lease> lease,
              int queue_fd)
      : all_(all), executor_(std::move(executor)), lease_(std::move(lease)), queue_(queue_fd) {}

  // Reads the queue in the background, until it stays empty.
  void Wake();
  // While a slow request is served, the connection reads no kWake frame, so this keeps reading.
  void KeepAwake(bool awake);
  // For when the connection ends. It reads the keys that are there, and no later ones.
  void Close();

 private:
  static Task<> Read(std::shared_ptr<AsyncMisses> self);

  Connections& all_;
  const IoExecutor executor_;
  const std::shared_ptr<internal::Lease> lease_;
  internal::MissQueueReader queue_;
  bool reading_ = false;
  bool kept_awake_ = false;
};

}  // namespace shapecache::server
