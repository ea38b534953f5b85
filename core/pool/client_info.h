#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace shapecache::internal {

// Who is at the other end of a connection.
struct Peer {
  std::string name;  // The client's own word: any bytes, so escape it before showing it.
  int64_t pid = 0;   // In the daemon's PID namespace; 0 if it is not visible there.
  uint32_t uid = 0;
  int64_t own_pid = 0;  // In its own PID namespace, by its own word; 0 if it does not say.
  bool forked = false;  // It has inherited its client from a parent.

  friend auto operator<=>(const Peer&, const Peer&) = default;
};

// One attached client.
struct ClientInfo {
  uint64_t id = 0;  // Counts up from 1 with each attachment.
  Peer peer;
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t fallbacks = 0;
  uint64_t handles = 0;
  uint64_t held_bytes = 0;
  uint64_t old_arena_bytes = 0;
  bool on_old_pool = false;  // It has not come to this pool yet, and its handles are not counted.
};

}  // namespace shapecache::internal
