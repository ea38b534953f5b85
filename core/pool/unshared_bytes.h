#pragma once

#include <cstdint>

namespace shapecache::internal {

// The bytes that the pool's packs would take if each had a table of its own, as in libnd4j: 8 for
// every offset of every pack. The difference from the TAD cache's bytes is what sharing tables
// saves. A pack counts once, however many workers use it.
struct UnsharedBytes {
  uint64_t now = 0;
  uint64_t peak = 0;
  // The sum over all packs ever made. One that was dropped and made again counts again.
  uint64_t total = 0;
};

}  // namespace shapecache::internal
