#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/arena/layout.h"

namespace shapecache::internal {

// A bitmap with one bit per record, which is set if the record was asked for since the daemon last
// cleared it. It lives in a memory file of its own that all workers write. It is only a hint for
// the order of eviction, so accesses are relaxed, and a worker that corrupts it can cause misses
// but no wrong answer.
//
// Thread-safe. Does not own the mapping.
class UseMap {
 public:
  static constexpr size_t SizeFor(size_t arena_size) noexcept {
    return (arena_size / kGranule / kGranulesPerBit / kWordBits + 1) * sizeof(uint64_t);
  }

  UseMap() = default;
  explicit UseMap(std::byte* data) noexcept
      : words_(reinterpret_cast<std::atomic<uint64_t>*>(data)) {}

  [[nodiscard]] bool Test(Offset record) const noexcept {
    return (WordOf(record).load(std::memory_order_relaxed) >> (BitOf(record) % kWordBits) & 1) != 0;
  }

  // These two write only to change the bit, so that a hot key's cache line stays shared.
  void Set(Offset record) const noexcept {
    if (Rarely(!Test(record))) WordOf(record).fetch_or(MaskOf(record), std::memory_order_relaxed);
  }
  bool TestAndClear(Offset record) const noexcept {
    if (!Test(record)) return false;
    WordOf(record).fetch_and(~MaskOf(record), std::memory_order_relaxed);
    return true;
  }

 private:
  // No record is smaller, so no two share a bit.
  static constexpr size_t kGranulesPerBit = 2;
  static constexpr size_t kWordBits = 64;

  static size_t BitOf(Offset record) noexcept {
    return static_cast<size_t>(record) / kGranulesPerBit;
  }
  static uint64_t MaskOf(Offset record) noexcept {
    return uint64_t{1} << (BitOf(record) % kWordBits);
  }
  [[nodiscard]] std::atomic<uint64_t>& WordOf(Offset record) const noexcept {
    return words_[BitOf(record) / kWordBits];
  }

  std::atomic<uint64_t>* words_ = nullptr;
};

}  // namespace shapecache::internal
