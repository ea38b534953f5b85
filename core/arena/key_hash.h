// Hashing and comparing keys: most of the work of a hit.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "core/arena/rarely.h"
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

constexpr uint64_t Fold(__uint128_t value) noexcept {
  return static_cast<uint64_t>(value) ^ static_cast<uint64_t>(value >> 64);
}

// UMAC's NH: a sum of full products, one for each pair of words, which overlap in the processor.
// Words are read with memcpy here and below, since a caller's may be `long long`.
[[gnu::always_inline]] inline uint64_t HashKey(const HashSeed& seed, const Key& key) noexcept {
  __uint128_t sum = uint64_t{key.axes} << 8 | static_cast<uint64_t>(key.kind);
#pragma GCC unroll 7
  for (size_t i = 0; i < key.words.size(); i += 2) {
    std::array<uint64_t, 2> pair;
    std::memcpy(&pair, &key.words[i], sizeof pair);
    sum += static_cast<__uint128_t>(pair[0] + seed.masks[i]) * (pair[1] + seed.masks[i + 1]);
  }
  return Fold(static_cast<__uint128_t>(Fold(sum)) * seed.multiplier);
}

[[gnu::always_inline]] inline bool HasKey(const Record& record, const Key& key) noexcept {
  if (Rarely(record.word_count != key.words.size()) || Rarely(record.kind != key.kind)) {
    return false;
  }
  if (key.is_tad() && Rarely(record.axes != key.axes)) return false;
  using Pair [[gnu::vector_size(kGranule)]] = uint64_t;
  const int64_t* stored_words = std::assume_aligned<kGranule>(record.words().data());
  Pair difference{};
#pragma GCC unroll 7
  for (size_t i = 0; i < key.words.size(); i += 2) {
    Pair stored;
    Pair wanted;
    std::memcpy(&stored, stored_words + i, sizeof stored);
    std::memcpy(&wanted, &key.words[i], sizeof wanted);
    difference |= stored ^ wanted;
  }
  return !Rarely((difference[0] | difference[1]) != 0);
}

}  // namespace shapecache::internal
