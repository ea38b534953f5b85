// Finds the --memory-limit that a workload needs, by replaying it in real pools of several sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/cli/replay/workload.h"
#include "client/cli/rpc/endpoint.h"

namespace shapecache::cli {

// The result of one worker's pass over the workload, in a pool that was first given each key once.
struct Trial {
  uint64_t limit = 0;
  uint64_t lookups = 0;  // A pass that keeps missing is cut short, so this may not be all.
  uint64_t hits = 0;
};

struct Sizing {
  std::vector<Trial> trials;  // Sorted by ascending limit.
  // The lowest limit that leaves a quarter of the pool free, and at which every lookup hit. It is
  // empty if there is no such limit.
  std::optional<uint64_t> recommended;
};

// Call it while the process has one thread. Throws Error if a temporary daemon cannot be started.
Sizing MeasureSizing(const Workload& workload, const Endpoint& endpoint);

}  // namespace shapecache::cli
