#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "core/arena/lease_layout.h"
#include "core/os/mapping.h"
#include "core/pool/client_info.h"

namespace shapecache::internal {

// What clients have counted for themselves.
struct LeaseCounters {
  uint64_t shape_hits = 0;
  uint64_t tad_hits = 0;
  FallbackCounts fallbacks{};

  LeaseCounters& operator+=(const LeaseCounters& other) noexcept;
};

// The daemon's side of one client's lease. The client can write anything there at any time, so
// counts are clamped, and cells are compared with known records, never followed.
//
// Thread-safe.
class Lease {
 public:
  // Throws Error(kInvalidArgument) unless `fd` is a sealed memory file with room for the cells.
  static Mapping Map(int fd, uint32_t cell_count);

  // `memory` has the size that LeaseLayout gives for its cells.
  Lease(Mapping memory, Peer peer);

  // Holds the answers to a request until the client acknowledges it, or makes another. The caller
  // keeps the records referenced until this returns. `hits` of them existed already.
  void Grant(uint32_t sequence, const std::vector<Offset>& records, uint64_t hits);

  // Step S2 of a sweep. Replaces `held` with the cells that are set, and the answers still granted.
  void ReadHolds(std::vector<Offset>& held) const;
  [[nodiscard]] bool holds_everything() const { return layout().holds_everything.load() != 0; }

  // Never less than the last time.
  [[nodiscard]] LeaseCounters counters() const;
  [[nodiscard]] uint64_t old_arena_bytes() const;
  // But for the id and the holds.
  [[nodiscard]] ClientInfo Describe() const;

 private:
  [[nodiscard]] const LeaseLayout& layout() const noexcept {
    return *reinterpret_cast<const LeaseLayout*>(memory_.data());
  }

  const Mapping memory_;
  const Peer peer_;

  mutable std::mutex mutex_;
  uint32_t granted_sequence_ = 0;
  std::vector<Offset> granted_;
  uint64_t served_hits_ = 0;
  uint64_t served_misses_ = 0;
  mutable LeaseCounters counters_;
};

}  // namespace shapecache::internal
