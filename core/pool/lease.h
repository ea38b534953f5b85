#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/arena/lease_layout.h"
#include "core/os/mapping.h"
#include "core/os/mutex.h"
#include "core/os/unique_fd.h"
#include "core/pool/client_info.h"

namespace shapecache::internal {

// What clients have counted for themselves.
struct LeaseCounters {
  uint64_t shape_hits = 0;
  uint64_t tad_hits = 0;
  FallbackCounts fallbacks{};

  LeaseCounters& operator+=(const LeaseCounters& other) noexcept;
};

// The memory that a client's handles keep of earlier pools.
struct OldArenaBytes {
  uint64_t copied = 0;  // The client's own.
  uint64_t whole = 0;   // Of arenas that other clients may keep too.
};

// The daemon's side of one client's lease. The client can write anything there at any time, so
// counts are clamped, and cells are compared with known records, never followed.
//
// Thread-safe.
class Lease {
 public:
  // These two throw Error(kInvalidArgument) if `fd` is no lease, and Error(kUnavailable) if the
  // daemon is short of descriptors or memory.

  // For a file from CreateLeaseFile. It reads the cells of `max_holds` holds at most.
  static std::shared_ptr<Lease> Open(int fd, uint32_t max_holds, Peer peer);
  // For a client of protocol 1, whose file has no lock, and must have room for the cells.
  static std::shared_ptr<Lease> OpenVersion1(int fd, uint32_t cell_count, Peer peer);

  // `memory` has the size that LeaseLayout gives for its cells.
  Lease(Mapping memory, Peer peer, UniqueFd reopened = {});

  // Whether InUse can tell. If it cannot, the lease must last as long as its client's connection.
  [[nodiscard]] bool watchable() const noexcept { return static_cast<bool>(reopened_); }
  // Whether some process is known to map it still.
  [[nodiscard]] bool InUse() const noexcept;

  // Holds the answers to a request until the client acknowledges it, or makes another. The caller
  // keeps the records referenced until this returns.
  void Grant(uint32_t sequence, const std::vector<Offset>& records);
  // Counts keys that reached the daemon, by whether their entry existed already.
  void CountServed(uint64_t hits, uint64_t misses);

  // Replaces `held` with the cells that are set, and the answers that are still granted.
  void ReadHolds(std::vector<Offset>& held) const;
  // How many cells a scan reads, and what one of them holds now.
  [[nodiscard]] uint32_t cells_used() const noexcept;
  [[nodiscard]] Offset cell(uint32_t index) const noexcept {
    return layout().cells()[index].load();
  }
  // A scan asks these two after ReadHolds.
  [[nodiscard]] bool has_forked() const noexcept;
  [[nodiscard]] bool holds_everything() const { return layout().holds_everything.load() != 0; }

  // Never less than the last time.
  [[nodiscard]] LeaseCounters counters() const;
  [[nodiscard]] OldArenaBytes old_arena_bytes() const;
  // Leaves the id and the holds to the caller.
  [[nodiscard]] ClientInfo Describe() const;
  // A forked child's lease arrives before the child has said who it is.
  void SetPeer(Peer peer);

 private:
  [[nodiscard]] uint32_t capacity() const noexcept {
    return (memory_.size() - sizeof(LeaseLayout)) / sizeof(LeaseCell);
  }
  [[nodiscard]] const LeaseLayout& layout() const noexcept {
    return *reinterpret_cast<const LeaseLayout*>(memory_.data());
  }

  const Mapping memory_;
  const UniqueFd reopened_;

  mutable Mutex mutex_;
  Peer peer_ SC_GUARDED_BY(mutex_);
  uint32_t granted_sequence_ SC_GUARDED_BY(mutex_) = 0;
  std::vector<Offset> granted_ SC_GUARDED_BY(mutex_);
  uint64_t served_hits_ SC_GUARDED_BY(mutex_) = 0;
  uint64_t served_misses_ SC_GUARDED_BY(mutex_) = 0;
  mutable LeaseCounters counters_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
