#include "shapecache/id.h"

#define XXH_INLINE_ALL  // So that the library needs no libxxhash at run time.
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <ostream>

#include "core/shape/key.h"

namespace shapecache {

static_assert(std::endian::native == std::endian::little, "an id hashes little-endian words");

Id internal::IdOf(const Key& key) {
  std::array<int64_t, 2 + kMaxWords + kMaxRank> input;
  input[0] = static_cast<int64_t>(key.kind);
  input[1] = std::ssize(key.words);
  std::ranges::copy(key.words, &input[2]);
  size_t size = 2 + key.words.size();
  for (AxisSet rest = key.axes; rest != 0; rest &= rest - 1) input[size++] = std::countr_zero(rest);
  const XXH128_hash_t hash = XXH3_128bits(input.data(), size * sizeof(int64_t));
  return {.high = hash.high64, .low = hash.low64};
}

std::string Id::ToString() const {
  std::string hex(32, '0');
  std::snprintf(hex.data(), hex.size() + 1, "%016" PRIx64 "%016" PRIx64, high, low);
  return hex;
}

std::ostream& operator<<(std::ostream& out, const Id& id) { return out << id.ToString(); }

}  // namespace shapecache
