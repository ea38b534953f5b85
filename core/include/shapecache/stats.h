#pragma once

#include <cstdint>

namespace shapecache {

// The statistics of one of the pool's two caches, for shapes or for TAD packs. The counts and the
// peaks cover the time since the daemon started.
struct CacheStats {
  uint64_t entries = 0;
  uint64_t bytes = 0;  // Payload only: 8 per word of a shape, and each offset table once.
  uint64_t peak_entries = 0;
  uint64_t peak_bytes = 0;
  uint64_t hits = 0;       // Requests that found their entry, in a client or in the daemon.
  uint64_t misses = 0;     // Requests that did not.
  uint64_t evictions = 0;  // Entries dropped to make room, and not by `shapecache clear`.

  friend bool operator==(const CacheStats&, const CacheStats&) = default;
};

struct MemoryStats {
  uint64_t used_bytes = 0;  // Entries, tables and their index.
  uint64_t limit_bytes = 0;
  uint64_t held_bytes = 0;  // The part of `used_bytes` that clients' handles keep from eviction.

  friend bool operator==(const MemoryStats&, const MemoryStats&) = default;
};

// The statistics of the host's pool, as the daemon reports them.
struct Stats {
  CacheStats shapes;
  CacheStats tads;
  MemoryStats memory;
  uint64_t clients = 0;

  friend bool operator==(const Stats&, const Stats&) = default;
};

// Counts the fallbacks by reason. A fallback is a request that the pool could not serve, and that
// was answered with a private copy in the client's own memory.
struct FallbackStats {
  uint64_t unavailable = 0;  // There was no daemon, or it refused this client.
  uint64_t timeout = 0;      // The daemon did not answer within the deadline.
  uint64_t exhausted = 0;    // The pool had no room.
  uint64_t handles = 0;      // The client had as many shared handles as the daemon allows.

  [[nodiscard]] uint64_t total() const noexcept {
    return unavailable + timeout + exhausted + handles;
  }
};

// The statistics that one Client keeps about itself.
struct [[gnu::abi_tag("v2")]] LocalStats {
  bool attached = false;  // Connected to a daemon, as far as the client has noticed.
  uint64_t hits = 0;      // Requests answered from shared memory with no round trip.
  uint64_t misses = 0;    // All other requests: answered by the daemon, or with a private copy.
  FallbackStats fallbacks;
  uint64_t attachments = 0;          // Pools attached to so far; a restart or resize adds one.
  uint64_t handles = 0;              // Live shared handles, not counting their copies.
  uint64_t private_cache_bytes = 0;  // Private copies kept for reuse.
  uint64_t old_arena_bytes = 0;      // Memory of earlier pools that live handles keep alive.
  uint64_t async_copies = 0;         // Misses that did not wait for the daemon. Not fallbacks.
};

}  // namespace shapecache
