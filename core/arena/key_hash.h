// Hashing and comparing keys: most of the work of a hit.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/arena/record.h"
#include "core/shape/key.h"

namespace shapecache::internal {

// Random for each arena, so that no fixed set of keys collides.
struct HashSeed {
  uint64_t multiplier;  // If 0, every hash is 0.
  std::array<uint64_t, kMaxWords> masks;
};

// Throws Error if the system has no randomness to give.
HashSeed RandomHashSeed();

// Whether the functions below may be given this many words. Every valid key has such a number.
constexpr bool IsHashable(size_t word_count) noexcept {
  return word_count % 2 == 0 && word_count - 1 < kMaxWords;
}

constexpr uint64_t FoldedProduct(uint64_t a, uint64_t b) noexcept {
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// A sum of independent products, one for each pair of words, so that the multiplications overlap.
// Words are read with memcpy here and below, since a caller's may be `long long`.
[[gnu::always_inline]] inline uint64_t HashKey(const HashSeed& seed, const Key& key) noexcept {
  uint64_t sum = uint64_t{key.axes} << 8 | static_cast<uint64_t>(key.kind);
  for (size_t i = 0; i < key.words.size(); i += 2) {
    std::array<uint64_t, 2> pair;
    std::memcpy(&pair, &key.words[i], sizeof pair);
    sum += FoldedProduct(pair[0] ^ seed.masks[i], pair[1] ^ seed.masks[i + 1]);
  }
  return FoldedProduct(sum, seed.multiplier);
}

[[gnu::always_inline]] inline bool HasKey(const Record& record, const Key& key) noexcept {
  if (record.word_count != key.words.size() || record.kind != key.kind || record.axes != key.axes) {
    return false;
  }
  using Pair [[gnu::vector_size(16)]] = uint64_t;
  Pair difference{};
  for (size_t i = 0; i < key.words.size(); i += 2) {
    Pair stored;
    Pair wanted;
    std::memcpy(&stored, record.words().data() + i, sizeof stored);
    std::memcpy(&wanted, &key.words[i], sizeof wanted);
    difference |= stored ^ wanted;
  }
  return (difference[0] | difference[1]) == 0;
}

}  // namespace shapecache::internal
