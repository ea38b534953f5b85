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
  std::optional<Resized> release;
};

// Clears and resizes the pool, one request at a time, and logs who asked.
//
// To the workers a resize looks like a restart of the daemon, which every library follows.
//
// Thread-safe.
class PoolAdmin {
 public:
  PoolAdmin(LivePool& pool, LocalServer& workers) : pool_(pool), workers_(workers) {}

  // Throws Error, and changes nothing, if `limit` is out of range or the host has no room.
  Resized Resize(uint64_t limit, const std::string& caller);
  Cleared Clear(internal::Caches caches, bool release, const std::string& caller);

 private:
  Resized MoveToNewPool(uint64_t limit);

  LivePool& pool_;
  LocalServer& workers_;
  std::atomic<int> resizes_ = 0;  // Under way or waiting.
};

}  // namespace shapecache::server
