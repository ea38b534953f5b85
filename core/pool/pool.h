#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/arena/record.h"
#include "core/pool/client_info.h"
#include "core/pool/record_ref.h"
#include "core/pool/unshared_bytes.h"
#include "core/shape/key.h"
#include "core/wire/messages.h"
#include "shapecache/stats.h"

namespace shapecache::internal {

class Arena;
class Lease;
class LeaseRegistry;

inline constexpr uint64_t kMinMemoryLimit = uint64_t{256} << 10;
inline constexpr uint64_t kMaxMemoryLimit = uint64_t{16} << 30;

struct PoolOptions {
  uint64_t memory_limit = uint64_t{256} << 20;
  // The runtime directory's fork.lock, which must outlive the pool, or -1. See Version1Forks.
  int fork_lock_fd = -1;
  // How long a sweep waits for a child's lease that it cannot read yet. That is rare, apart from
  // the forks of protocol 1, which take under a millisecond if all is well.
  std::chrono::milliseconds fork_patience{250};
  // For tests: every key gets the same hash.
  bool collide_hashes = false;
};

// Whether a call may evict, fill a large table, or wait for another thread that does. If it may
// not, it returns nothing instead.
enum class Blocking { kNever, kAllowed };

// Which of the two caches a call is about.
struct Caches {
  bool shapes = true;
  bool tads = true;

  [[nodiscard]] bool Includes(Kind kind) const noexcept {
    return kind != Kind::kTable && (kind == Kind::kShape ? shapes : tads);
  }
};

struct PoolStats : Stats {
  FallbackStats fallbacks;       // Summed over all clients, past and present.
  uint64_t old_arena_bytes = 0;  // Summed over attached clients: an arena counts once for each.
  uint64_t blocked_sweeps = 0;   // Sweeps that freed nothing because a fork was under way.
  uint64_t attachments = 0;      // Clients that have attached, past and present.
  UnsharedBytes unshared;
  std::chrono::system_clock::time_point start_time;
};

struct ClearResult {
  struct Cache {
    uint64_t dropped = 0;
    uint64_t kept = 0;  // Held by a worker or a request, or the shape of a pack that stays.
  };
  Cache shapes;  // Both are 0 for a cache that was not cleared.
  Cache tads;
};

struct ListRequest {
  Caches caches;
  uint64_t cursor = 0;  // 0, or a page's `next_cursor`. Any value is safe.
  size_t max_entries = 1000;
  std::optional<uint64_t> held_by;  // Only what the client with this id holds.
};

struct ListPage {
  std::vector<RecordRef> entries;
  uint64_t next_cursor = 0;  // 0 after the last page.
};

// The host's shapes and TAD packs: one arena, its only writer, and its eviction.
//
// Thread-safe. Keys must be valid (see ShapeKey, TadKey and ValidateKey).
class Pool {
 public:
  // Throws Error if the limit is out of range or the arena cannot be made.
  explicit Pool(const PoolOptions& options);
  ~Pool();

  // May evict, fill a large table, or wait for another thread that does. Throws Error(kExhausted)
  // if no room can be made.
  Interned GetOrCreate(const Key& key);

  // Answers a worker's request number `sequence`, and holds the answers in its lease until it has
  // claimed them. If it returns nothing, it has changed nothing that the worker can see.
  std::optional<Interning> Grant(Lease& lease, uint32_t sequence, std::span<const Key> keys,
                                 Blocking blocking);

  // Adds the keys of a worker's asynchronous misses, and holds none. Returns false if some found no
  // room. `lease` is null if the worker has gone.
  bool Prefetch(Lease* lease, std::span<const Key> keys);

  [[nodiscard]] bool Exists(const Key& key) const;

  // Drops what nobody holds. Throws Error(kUnavailable) if an unfinished fork prevents that.
  ClearResult Clear(Caches caches);

  // An entry that is in the pool from the first page to the last is listed exactly once.
  [[nodiscard]] ListPage List(const ListRequest& request) const;

  // These two take time in proportion to the clients' handles, not to the pool.
  [[nodiscard]] PoolStats Stats() const;
  [[nodiscard]] std::vector<ClientInfo> Clients() const;

  // After this returns nothing is ever freed again, so leases may be dropped.
  void Freeze();

  // For attaching workers.
  [[nodiscard]] const Arena& arena() const;
  [[nodiscard]] LeaseRegistry& leases();

  // Walks everything, and throws std::logic_error if an invariant is broken. For tests: no other
  // call may be under way, and no RecordRef may exist.
  void CheckInvariants() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shapecache::internal
