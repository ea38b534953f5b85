#pragma once

#include <cstdint>

#include "shapecache/client.h"

namespace shapecache::internal {

// For the Java binding, which lets go of garbage before a lookup needs its room.
class MissForecast {
 public:
  // The size of the pool that a lookup would add an entry to. It is 0 if the pool has the entry, or
  // if no daemon is answering. These never wait for the daemon, and throw only for bad input.
  static uint64_t PoolBytes(const Client& client, RawWords shape);
  static uint64_t PoolBytes(const Client& client, RawWords shape, Int64s dims, bool keep_dims);
};

}  // namespace shapecache::internal
