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

// How much memory of earlier pools a client's handles keep alive.
struct OldArenaBytes {
  uint64_t copied = 0;  // Records that the client has copied to its private memory.
  uint64_t whole = 0;   // Whole arenas, which other clients may keep too.
};

// The daemon's side of one client's lease: the memory file in which the client lists the records
// that it holds (see lease_layout.h). The client can write anything there at any time, so counts
// are clamped, and cells are compared with known records but never dereferenced.
//
// Thread-safe.
class Lease {
 public:
  // These two throw Error(kInvalidArgument) if `fd` is no lease, and Error(kUnavailable) if the
  // daemon is short of descriptors or memory.

  // Opens a file that CreateLeaseFile made. Scans read only the cells for up to `max_holds` holds.
  static std::shared_ptr<Lease> Open(int fd, uint32_t max_holds, Peer peer);
  // Opens the file of a client of protocol 1. It has no lock, and must have room for `cell_count`
  // cells.
  static std::shared_ptr<Lease> OpenVersion1(int fd, uint32_t cell_count, Peer peer);

  // The size of `memory` must come from LeaseLayout::SizeFor. `reopened` comes from
  // ReopenLeaseFile, or is empty.
  Lease(Mapping memory, Peer peer, UniqueFd reopened = {});

  // Whether InUse works for this lease. If it does not, the lease must last as long as its client's
  // connection.
  [[nodiscard]] bool watchable() const noexcept { return static_cast<bool>(reopened_); }
  // Whether some process is known to have the lease still mapped.
  [[nodiscard]] bool InUse() const noexcept;

  // Holds `records`, the answers to request `sequence`, until the client acknowledges that request
  // or makes another. The caller must keep the records referenced until this returns.
  void Grant(uint32_t sequence, const std::vector<Offset>& records);
  // Counts keys that the client sent to the daemon. A hit is one whose entry existed already.
  void CountServed(uint64_t hits, uint64_t misses);

  // Replaces `held` with the records in the cells, and those of a Grant that is not yet
  // acknowledged.
  void ReadHolds(std::vector<Offset>& held) const;
  // How many cells a scan reads, and what one of them holds now.
  [[nodiscard]] uint32_t cells_used() const noexcept;
  [[nodiscard]] Offset cell(uint32_t index) const noexcept {
    return layout().cells()[index].load();
  }
  // A scan must call these two after ReadHolds. See hazard::HasForked and LeaseLayout.
  [[nodiscard]] bool has_forked() const noexcept;
  [[nodiscard]] bool holds_everything() const { return layout().holds_everything.load() != 0; }

  // Returns the client's own counts. They never fall from one call to the next, whatever it writes.
  [[nodiscard]] LeaseCounters counters() const;
  [[nodiscard]] OldArenaBytes old_arena_bytes() const;
  // Returns the client's statistics. The caller must fill in `id`, `handles` and `held_bytes`.
  [[nodiscard]] ClientInfo Describe() const;
  // Replaces the peer. A forked child's lease needs this, because it arrives before the child has
  // said who it is.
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
