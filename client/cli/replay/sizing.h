// Which --memory-limit a workload needs, found by playing it in real pools of several sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/cli/replay/workload.h"
#include "client/cli/rpc/endpoint.h"

namespace shapecache::cli {

// One worker's pass over the workload, in a pool that has seen each key once before.
struct Trial {
  uint64_t limit = 0;
  uint64_t lookups = 0;  // Not all, if it misses so often that it was cut short.
  uint64_t hits = 0;
};

struct Sizing {
  std::vector<Trial> trials;  // By rising limit.
  // The lowest limit that has room to spare, and at which every lookup hit, if there is one.
  std::optional<uint64_t> recommended;
};

// Call it while the process has one thread. Throws Error if a temporary daemon cannot be started.
Sizing MeasureSizing(const Workload& workload, const Endpoint& endpoint);

}  // namespace shapecache::cli
