// Sequences of requests that tell eviction policies apart. All are seeded.
#pragma once

#include <cstdint>
#include <vector>

#include "core/text/trace.h"

namespace shapecache::test {

// What a pattern's keys are.
enum class KeyMix {
  kShapes,  // Of rank 3.
  kMixed,  // Shapes of ranks 1 to 6, and one pack in 8. Tables take 64 bytes to 1/128 of the limit.
  kTables,  // Packs alone, with tables of 1/1024 to 1/64 of the limit.
};

// A set of keys that takes `fill` times `limit` bytes, where no two packs share a table.
struct KeySet {
  KeyMix mix = KeyMix::kShapes;
  double fill = 1;
  uint64_t limit = 0;
};

// The keys in the same order, ten times.
text::Trace Loop(const KeySet& keys);
// Eight such loops, one after the other, each over keys of its own.
text::Trace ShiftingSets(const KeySet& keys);
// Twenty requests for each key, drawn with a chance of 1 / rank^exponent. So 0 is uniform.
text::Trace Zipf(const KeySet& keys, double exponent);

}  // namespace shapecache::test
