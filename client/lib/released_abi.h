// Keeps C++ programs working that were compiled before ClientOptions had `async_misses` and
// LocalStats had `async_copies`. Those two structs now have an ABI tag, which changed the symbols
// of Client::Connect and Client::LocalStats. The functions here export the old symbols, with the
// old struct layouts.
#pragma once

#include <array>
#include <cstddef>

#include "shapecache/client.h"

namespace shapecache::released {

struct LocalStats {
  alignas(shapecache::LocalStats)
      std::array<std::byte, offsetof(shapecache::LocalStats, async_copies)> fields;
};

SHAPECACHE_EXPORT Client
Connect(const ClientOptions& options) asm("_ZN10shapecache6Client7ConnectERKNS_13ClientOptionsE");
SHAPECACHE_EXPORT LocalStats
LocalStatsOf(const Client& client) asm("_ZNK10shapecache6Client10LocalStatsEv");

}  // namespace shapecache::released
