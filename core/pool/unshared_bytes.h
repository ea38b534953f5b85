#pragma once

#include <cstdint>

namespace shapecache::internal {

// What the pool's packs would take with a table of their own each, as they have in libnd4j: 8 bytes
// for every offset of every pack. Compare it with the TAD cache's bytes. It counts a pack once,
// however many workers use it.
struct UnsharedBytes {
  uint64_t now = 0;
  uint64_t peak = 0;
  uint64_t total = 0;  // Of all packs ever made. One that was dropped and made again counts again.
};

}  // namespace shapecache::internal
