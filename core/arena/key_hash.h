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

// The secret of the hash function. It is random for each arena, so that no fixed set of keys
// collides everywhere.
struct HashSeed {
  uint64_t multiplier;  // Tests set it to 0, which makes every hash 0.
  std::array<uint64_t, kMaxWords> masks;
};

// Throws Error if the system has no randomness to give.
HashSeed RandomHashSeed();

// Whether HashKey and HasKey accept a key of this many words: an even number from 2 to kMaxWords.
// Every valid key qualifies.
constexpr bool IsHashable(size_t word_count) noexcept {
  return word_count % 2 == 0 && word_count - 1 < kMaxWords;
}

constexpr uint64_t Fold(__uint128_t value) noexcept {
  return static_cast<uint64_t>(value) ^ static_cast<uint64_t>(value >> 64);
}

// Hashes a key with NH, the hash function of UMAC. It sums one 128-bit product for each pair of
// words, and the processor can compute those in parallel. Words are read with memcpy here and in
// HasKey, because a caller's may have the type `long long`.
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
