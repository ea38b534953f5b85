#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/arena/memory_limits.h"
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

// Throws Error(kInvalidArgument), which names the range, unless a pool can have this limit.
void CheckMemoryLimit(uint64_t limit);

enum class Trouble { kNoRoom, kEvictionBlocked };

struct PoolOptions {
  uint64_t memory_limit = uint64_t{256} << 20;
  // The runtime directory's fork.lock, which must outlive the pool, or -1. See Version1Forks.
  int fork_lock_fd = -1;
  // How long a sweep waits for a child's lease that it cannot read yet. That is rare, apart from
  // the forks of protocol 1, which take under a millisecond if all is well.
  std::chrono::milliseconds fork_patience{250};
  // For tests: every key gets the same hash.
  bool collide_hashes = false;
  // Called for each request that is refused, and each sweep that is put off. It must be thread-safe
  // and quick, and must not use the pool.
  std::function<void(Trouble, std::string_view message)> on_trouble = [](auto, auto) {};
};

// Whether a call may evict, fill a large table, or wait for another thread that does. If it may
// not, it returns nothing instead. kWithoutEviction may do all but evict, and throws instead.
enum class Blocking { kNever, kAllowed, kWithoutEviction };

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
  uint64_t old_arena_bytes = 0;  // The memory of earlier pools that workers are known to keep.
  uint64_t resident_bytes = 0;   // The memory that the arena and its use map have taken.
  uint64_t resizes = 0;          // How many pools came before this one.
  uint64_t blocked_sweeps = 0;   // Sweeps that freed nothing because a fork was under way.
  uint64_t attachments = 0;      // Clients that have attached, past and present.
  UnsharedBytes unshared;
  std::chrono::system_clock::time_point start_time;  // Of the first pool, as is `uptime`.
  std::chrono::nanoseconds uptime{};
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

  // Adds a key that no client has asked for, and so counts no hit and no miss. Throws
  // Error(kExhausted) if there is no room.
  void Preload(const Key& key);
  // The same, but it takes only room that is free, and returns false if there is none. `used` ranks
  // the entry as one that has been asked for again.
  bool AddIfRoom(const Key& key, bool used = false);

  [[nodiscard]] bool Exists(const Key& key) const;

  // Calls `visit`, with no lock held, in the order of hottest_first.h, until it returns false.
  // `used` says that the entry is held, or has been asked for again. An entry that is in the pool
  // throughout is visited once. It takes time in proportion to the entries.
  // `room` is the limit of the pool that the keys are for.
  void VisitHottestFirst(uint64_t room,
                         const std::function<bool(const Key&, bool used)>& visit) const;

  // Drops what nobody holds. Throws Error(kUnavailable) if an unfinished fork prevents that.
  ClearResult Clear(Caches caches);

  // An entry that is in the pool from the first page to the last is listed exactly once.
  [[nodiscard]] ListPage List(const ListRequest& request) const;

  // These two take time in proportion to the clients' handles, not to the pool.
  [[nodiscard]] PoolStats Stats() const;
  [[nodiscard]] std::vector<ClientInfo> Clients() const;

  // After this returns nothing is ever freed again, so leases may be dropped.
  void Freeze();

  // An arena can neither grow nor return memory, so a resize makes another pool. These are its
  // steps.

  // An empty pool that shares this one's counters and its LeaseRegistry. Until it has taken over,
  // use only AddIfRoom on it. Throws as the constructor does.
  [[nodiscard]] std::unique_ptr<Pool> MakeSuccessor(uint64_t memory_limit) const;
  // Carries on the peaks of `predecessor`, which is frozen, and retires all leases.
  void TakeOver(const Pool& predecessor);
  // How many pools came before this one.
  [[nodiscard]] uint64_t number() const noexcept;

  // For attaching workers. The registry lasts as long as this pool or a successor does.
  [[nodiscard]] const Arena& arena() const;
  [[nodiscard]] LeaseRegistry& leases();

  // Walks everything, and throws std::logic_error if an invariant is broken. For tests: no other
  // call may be under way, and no RecordRef may exist.
  void CheckInvariants() const;

 private:
  struct Parts;

  explicit Pool(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace shapecache::internal
