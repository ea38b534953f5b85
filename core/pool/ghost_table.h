#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/arena/record.h"
#include "core/os/mapping.h"

namespace shapecache::internal {

// Remembers the ghosts, which are the keys that were evicted lately, each with the tick of its last
// use (see Ranking). It is a direct-mapped table of hashes, and so is lossy: a key overwrites an
// earlier one in its slot, and about one lookup in two million finds another key's tick.
//
// Not thread-safe.
class GhostTable {
 public:
  // The table has about as many slots as the heap has room for shapes.
  static constexpr size_t BytesFor(size_t heap_size) noexcept {
    return heap_size / 128 * sizeof(uint32_t);
  }

  explicit GhostTable(size_t heap_size) : memory_(Mapping::Private(BytesFor(heap_size))) {}

  void Add(uint64_t hash, uint32_t tick) noexcept { SlotFor(hash) = TagOf(hash) | tick; }

  // Forgets the key, and returns its tick if it was known.
  std::optional<uint32_t> Take(uint64_t hash) noexcept {
    uint32_t& slot = SlotFor(hash);
    if (slot == 0 || (slot & ~kTickMask) != TagOf(hash)) return std::nullopt;
    return std::exchange(slot, 0) & kTickMask;
  }

 private:
  static constexpr uint32_t kTickMask = (1 << EvictionState::kTickBits) - 1;

  static uint32_t TagOf(uint64_t hash) noexcept { return hash & ~kTickMask; }
  [[nodiscard]] uint32_t& SlotFor(uint64_t hash) const noexcept {
    const size_t slots = memory_.size() / sizeof(uint32_t);
    return reinterpret_cast<uint32_t*>(memory_.data())[(hash >> 32) * slots >> 32];
  }

  Mapping memory_;
};

}  // namespace shapecache::internal
