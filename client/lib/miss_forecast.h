#pragma once

#include <cstdint>

#include "shapecache/client.h"

namespace shapecache::internal {

// Predicts whether a lookup would add an entry to the pool. The Java binding uses it to release the
// handles of garbage objects before a lookup needs their room.
class MissForecast {
 public:
  // These return the size of the whole pool if a lookup would add an entry to it. They return 0 if
  // the pool has the entry, or if no daemon is answering. They never wait for the daemon, and throw
  // only for bad input.
  static uint64_t PoolBytes(const Client& client, RawWords shape);
  static uint64_t PoolBytes(const Client& client, RawWords shape, Int64s dims, bool keep_dims);
};

}  // namespace shapecache::internal
