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

// What PoolOptions::on_trouble reports: a request that was refused for lack of room, or a sweep
// that could free nothing because a fork was under way.
enum class Trouble { kNoRoom, kEvictionBlocked };

struct PoolOptions {
  uint64_t memory_limit = uint64_t{256} << 20;
  // The runtime directory's fork.lock, which must outlive the pool, or -1. See Version1Forks.
  int fork_lock_fd = -1;
  // How long a sweep waits for a forked child's lease that it cannot read yet. It rarely has to
  // wait, except for the forks of protocol 1, which normally take under a millisecond.
  std::chrono::milliseconds fork_patience{250};
  // For tests: every key gets the same hash.
  bool collide_hashes = false;
  // The pool calls this for each request that it refuses, and each sweep that a fork blocks. It
  // must be thread-safe and quick, and must not use the pool.
  std::function<void(Trouble, std::string_view message)> on_trouble = [](auto, auto) {};
};

// Whether a call may do slow work: evict, fill a large table, or wait for another thread that does.
// With kNever, a call that would have to returns nothing instead. With kWithoutEviction it may fill
// and wait, but throws Error(kExhausted) if it would have to evict.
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
  std::chrono::system_clock::time_point start_time;  // This and `uptime` go on across resizes.
  std::chrono::nanoseconds uptime{};
};

struct ClearResult {
  struct Cache {
    uint64_t dropped = 0;
    // Entries that stay because a worker or a request holds them, or because they are the shape of
    // a pack that stays.
    uint64_t kept = 0;
  };
  Cache shapes;  // Both counts are 0 for a cache that was not cleared.
  Cache tads;
};

struct ListRequest {
  Caches caches;
  uint64_t cursor = 0;  // 0, or a page's `next_cursor`. Any value is safe.
  size_t max_entries = 1000;
  std::optional<uint64_t> held_by;  // If set, list only what the client with this id holds.
};

struct ListPage {
  std::vector<RecordRef> entries;
  uint64_t next_cursor = 0;  // 0 after the last page.
};

// The host's cache of shapes and TAD packs. It owns one arena, is the only writer of that arena,
// and evicts from it. An entry is a shape or a pack.
//
// Thread-safe. Keys must be valid (see ShapeKey, TadKey and ValidateKey).
class Pool {
 public:
  // Throws Error if the limit is out of range or the arena cannot be made.
  explicit Pool(const PoolOptions& options);
  ~Pool();

  // Returns the entry for `key`, and adds it if it is absent. It may evict, fill a large table, or
  // wait for another thread that does. Throws Error(kExhausted) if no room can be made.
  Interned GetOrCreate(const Key& key);

  // Answers a worker's request number `sequence`, and holds the answers in `lease` until the worker
  // has put them in its cells. With Blocking::kNever it returns nothing if the request needs slow
  // work, or has several keys. The lease is then unchanged, so try again with kAllowed.
  std::optional<InternReply> Grant(Lease& lease, uint32_t sequence, std::span<const Key> keys,
                                   Blocking blocking);

  // Adds the keys of a worker's asynchronous misses, and holds none of them. Returns false if some
  // found no room. The keys are counted in `lease`, which is null if the worker has gone.
  bool Prefetch(Lease* lease, std::span<const Key> keys);

  // Adds a key that no client has asked for, and so counts no hit and no miss. Throws
  // Error(kExhausted) if there is no room.
  void Preload(const Key& key);
  // Like Preload, but it never evicts, and returns false if there is no free room. If `used` is
  // true, the entry ranks as one that has been asked for again.
  bool AddIfRoom(const Key& key, bool used = false);

  [[nodiscard]] bool Exists(const Key& key) const;

  // Calls `visit` with each entry's key, in the order of hottest_first.h, until it returns false.
  // No lock is held during those calls. `used` says that the entry is held, or has been asked for
  // again. `room` is the memory limit of the pool that the keys are meant for.
  //
  // An entry that is in the pool throughout is visited once. The call takes time in proportion to
  // the number of entries.
  void VisitHottestFirst(uint64_t room,
                         const std::function<bool(const Key&, bool used)>& visit) const;

  // Drops the entries that nobody holds. Throws Error(kUnavailable) if an unfinished fork prevents
  // that, in which case the caller may try again.
  ClearResult Clear(Caches caches);

  // Returns one page of entries. An entry that is in the pool from the first page to the last is
  // listed exactly once.
  [[nodiscard]] ListPage List(const ListRequest& request) const;

  // These two take time in proportion to the clients' handles, not to the pool.
  [[nodiscard]] PoolStats Stats() const;
  [[nodiscard]] std::vector<ClientInfo> Clients() const;

  // Stops eviction permanently. Once this has returned, no record is ever freed, so leases may be
  // dropped.
  void Freeze();

  // An arena can neither grow nor return memory, so a resize makes another pool. The caller makes a
  // successor, copies the keys to it, freezes this pool, and calls TakeOver on the successor.

  // Returns an empty pool that shares this one's counters and its LeaseRegistry. Until it has taken
  // over, use only AddIfRoom on it. Throws as the constructor does.
  [[nodiscard]] std::unique_ptr<Pool> MakeSuccessor(uint64_t memory_limit) const;
  // Inherits the peaks and totals of `predecessor`, which must be frozen, and retires all leases.
  void TakeOver(const Pool& predecessor);
  // How many pools came before this one.
  [[nodiscard]] uint64_t number() const noexcept;

  // The server needs these two to attach workers. The registry lasts as long as this pool or a
  // successor does.
  [[nodiscard]] const Arena& arena() const;
  [[nodiscard]] LeaseRegistry& leases();

  // Walks the whole pool, and throws std::logic_error if an invariant is broken. It is meant for
  // tests: no other call may be under way, and no RecordRef may exist.
  void CheckInvariants() const;

 private:
  struct Parts;

  explicit Pool(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace shapecache::internal
