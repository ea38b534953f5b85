// In-process maps that intern shapes, as a worker could keep instead.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <tbb/concurrent_hash_map.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/arena/key_hash.h"
#include "core/shape/key.h"

namespace shapecache::bench {

using internal::Words;

struct Xxh3 {
  static size_t hash(Words words) { return XXH3_64bits(words.data(), words.size_bytes()); }
  static bool equal(Words a, Words b) { return std::ranges::equal(a, b); }

  size_t operator()(Words words) const { return hash(words); }
  bool operator()(Words a, Words b) const { return equal(a, b); }
};

// Owns the words that the maps refer to.
class WordStore {
 public:
  Words Copy(Words words) { return copies_.emplace_back(words.begin(), words.end()); }

 private:
  std::deque<std::vector<int64_t>> copies_;
};

// The library's own hash, and a comparison as fast as its own.
struct OurHash {
  static inline const internal::HashSeed kSeed = internal::RandomHashSeed();

  [[gnu::always_inline]] size_t operator()(Words words) const {
    return internal::HashKey(kSeed, {.words = words});
  }
  [[gnu::always_inline]] bool operator()(Words a, Words b) const {
    if (a.size() != b.size()) return false;
    using Pair [[gnu::vector_size(16)]] = uint64_t;
    Pair difference{};
#pragma GCC unroll 7
    for (size_t i = 0; i < b.size(); i += 2) {
      Pair left;
      Pair right;
      std::memcpy(&left, &a[i], sizeof left);
      std::memcpy(&right, &b[i], sizeof right);
      difference |= left ^ right;
    }
    return (difference[0] | difference[1]) == 0;
  }
};

// No lock, no count, no eviction, and inlined into its caller.
template <typename Hash>
class FlatMap {
 public:
  const int64_t* GetOrCreate(Words words) {
    const auto found = map_.find(words);
    if (found != map_.end()) [[likely]] {
      return found->second;
    }
    const Words copy = store_.Copy(words);
    return map_[copy] = copy.data();
  }

 private:
  WordStore store_;
  absl::flat_hash_map<Words, const int64_t*, Hash, Hash> map_;
};

// What a user would write.
using AbslMap = FlatMap<Xxh3>;
// The limit for a hit.
using TunedMap = FlatMap<OurHash>;

// Hits are thread-safe. Misses are not, since the benchmarks fill it first.
class TbbMap {
 public:
  const int64_t* GetOrCreate(Words words) {
    if (Map::const_accessor found; map_.find(found, words)) [[likely]] {
      return found->second;
    }
    const Words copy = store_.Copy(words);
    map_.emplace(copy, copy.data());
    return copy.data();
  }

 private:
  using Map = tbb::concurrent_hash_map<Words, const int64_t*, Xxh3>;

  WordStore store_;
  Map map_;
};

}  // namespace shapecache::bench
