#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "client/cli/replay/footprint.h"
#include "client/cli/replay/sizing.h"
#include "client/cli/replay/worker_group.h"
#include "shapecache/stats.h"

namespace shapecache::cli {

// What a replay found.
struct Report {
  size_t workers = 0;
  uint64_t lookups = 0;
  uint64_t distinct_shapes = 0;
  uint64_t distinct_packs = 0;
  uint64_t private_bytes = 0;  // The payload that all workers' private caches would take.
  Tally tally;
  std::optional<Stats> pool;  // Empty if the daemon was gone by the end.
  std::optional<Sizing> sizing;
  std::optional<Comparison> comparison;
};

void PrintReport(const Report& report, bool json);

}  // namespace shapecache::cli
