// A lease: the memory file in which one client tells the daemon which records it holds, and what
// its counters are. The client writes it. The daemon reads it, and trusts none of it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/arena/layout.h"
#include "shapecache/stats.h"

namespace shapecache::internal {

// A hazard pointer: the record that one handle holds, or kNone.
using LeaseCell = std::atomic<Offset>;

// The hits of one thread, which alone writes them.
struct alignas(64) HitCounters {
  std::atomic<uint64_t> shape_hits;
  std::atomic<uint64_t> tad_hits;
};

enum class Fallback : uint8_t { kUnavailable, kTimeout, kExhausted, kHandles };
inline constexpr size_t kFallbackCount = 4;
using FallbackCounts = std::array<uint64_t, kFallbackCount>;

constexpr FallbackStats ToStats(const FallbackCounts& counts) noexcept {
  return {counts[0], counts[1], counts[2], counts[3]};
}

// The header of a lease. The array of cells follows it.
struct LeaseLayout {
  static constexpr uint32_t kMaxThreads = 1024;

  static constexpr size_t SizeFor(uint32_t cell_count) noexcept {
    return sizeof(LeaseLayout) + cell_count * sizeof(LeaseCell);
  }

  [[nodiscard]] LeaseCell* cells() noexcept { return reinterpret_cast<LeaseCell*>(this + 1); }
  [[nodiscard]] const LeaseCell* cells() const noexcept {
    return reinterpret_cast<const LeaseCell*>(this + 1);
  }

  // How many cells, and how many elements of `hits`, the daemon must read. The client raises each
  // count before it first uses a further one.
  std::atomic<uint32_t> cells_used;
  std::atomic<uint32_t> threads_used;
  // A request's sequence number. The client has put the answers of all requests up to this one in
  // its cells, or does not want them, so the daemon need not hold them any longer.
  std::atomic<uint32_t> acknowledged;
  // Set by a library of protocol 1 that forks without fork.lock. Nothing is freed while it is set.
  std::atomic<uint32_t> holds_everything;

  // These are only statistics, so they are accessed with relaxed order, as `hits` are.
  std::array<std::atomic<uint64_t>, kFallbackCount> fallbacks;
  std::atomic<uint64_t> old_arena_bytes;
  // Not 0 once the client has sent the daemon a lease for a child.
  std::atomic<uint32_t> has_forked;
  // The part of `old_arena_bytes` that is this client's own copy, in KiB. The rest is an old arena
  // itself, which other clients may be keeping too.
  std::atomic<uint32_t> old_arena_copy_kib;
  std::array<HitCounters, kMaxThreads> hits;
};

}  // namespace shapecache::internal
