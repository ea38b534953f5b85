#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace shapecache::internal {

// Identifies the process at the other end of a connection.
struct Peer {
  std::string name;  // The client chooses it. It may be any bytes, so escape it for display.
  int64_t pid = 0;   // In the daemon's PID namespace; 0 if it is not visible there.
  uint32_t uid = 0;
  int64_t own_pid = 0;  // The pid that the client reports for itself; 0 if it does not say.
  bool forked = false;  // The process has inherited its client through fork().

  friend auto operator<=>(const Peer&, const Peer&) = default;
};

// The statistics of one attached client.
struct ClientInfo {
  uint64_t id = 0;  // Counts up from 1 with each attachment.
  Peer peer;
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t fallbacks = 0;
  uint64_t handles = 0;
  uint64_t held_bytes = 0;
  uint64_t old_arena_bytes = 0;
  // The client is still attached to a pool that a resize has replaced. Its handles are then not
  // counted.
  bool on_old_pool = false;
};

}  // namespace shapecache::internal
