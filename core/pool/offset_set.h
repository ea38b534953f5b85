#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/arena/layout.h"
#include "core/os/mapping.h"

namespace shapecache::internal {

// A set of offsets in one arena. It takes memory only around its members, and at most 1/128 of the
// arena's size. Offsets past the arena are never members, so a lease's values can be given as is.
//
// Not thread-safe.
class OffsetSet {
 public:
  explicit OffsetSet(size_t arena_size)
      : word_count_(arena_size / kGranule / kWordBits + 1),
        memory_(Mapping::Private(word_count_ * sizeof(uint64_t))) {}

  [[nodiscard]] bool Contains(Offset offset) const noexcept {
    return WordOf(offset) < word_count_ && (words()[WordOf(offset)] & MaskOf(offset)) != 0;
  }

  // Returns whether that added a member.
  bool Insert(Offset offset) noexcept {
    if (WordOf(offset) >= word_count_ || Contains(offset)) return false;
    words()[WordOf(offset)] |= MaskOf(offset);
    return true;
  }

  // `offset` must be a member.
  void Erase(Offset offset) noexcept { words()[WordOf(offset)] &= ~MaskOf(offset); }

  // The least member that is `from` or greater.
  [[nodiscard]] std::optional<Offset> Next(Offset from) const noexcept {
    uint64_t wanted = ~(MaskOf(from) - 1);
    for (size_t i = WordOf(from); i < word_count_; ++i, wanted = ~uint64_t{0}) {
      if (const uint64_t bits = words()[i] & wanted; bits != 0) {
        return static_cast<Offset>(i * kWordBits + std::countr_zero(bits));
      }
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kWordBits = 64;

  static size_t WordOf(Offset offset) noexcept { return static_cast<size_t>(offset) / kWordBits; }
  static uint64_t MaskOf(Offset offset) noexcept {
    return uint64_t{1} << (static_cast<size_t>(offset) % kWordBits);
  }
  [[nodiscard]] uint64_t* words() const noexcept {
    return reinterpret_cast<uint64_t*>(memory_.data());
  }

  size_t word_count_;
  Mapping memory_;
};

}  // namespace shapecache::internal
