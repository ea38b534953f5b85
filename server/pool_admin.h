#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "core/pool/pool.h"
#include "server/live_pool.h"
#include "server/local/local_server.h"

namespace shapecache::server {

struct Resized {
  internal::PoolStats before;
  internal::PoolStats after;
};

struct Cleared {
  internal::ClearResult counts;
  std::optional<Resized> release;  // Set if the clear also released the arena.
};

// Clears and resizes the pool, one request at a time, and logs who asked.
//
// To the workers a resize looks like a restart of the daemon, which every version of the client
// library handles.
//
// Thread-safe.
class PoolAdmin {
 public:
  PoolAdmin(LivePool& pool, LocalServer& workers) : pool_(pool), workers_(workers) {}

  // Moves the entries, hottest first, to a new pool of `limit` bytes. `caller` is for the log.
  // Throws Error, and changes nothing, if `limit` is out of range, the host has no room, or another
  // resize is already waiting.
  Resized Resize(uint64_t limit, const std::string& caller);
  // Drops the entries of `caches` that nobody holds. With `release`, it then moves to a new pool of
  // the same size, because that is the only way to return an arena's pages to the system.
  Cleared Clear(internal::Caches caches, bool release, const std::string& caller);

 private:
  Resized MoveToNewPool(uint64_t limit);

  LivePool& pool_;
  LocalServer& workers_;
  std::atomic<int> resizes_ = 0;  // The number of resizes that are running or waiting.
};

}  // namespace shapecache::server
