#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/text/request.h"

namespace shapecache::cli {

// Traces, one after another, as one sequence over distinct keys.
struct Workload {
  // Each as a trace first spells it, so that its dims still need normalising.
  std::vector<text::Request> keys;
  std::vector<uint32_t> order;  // Indexes into `keys`. Each of them occurs.
  uint64_t packs = 0;           // How many of the keys are TAD packs.
  // The payload of one private cache: each shape once, and one table for each pack.
  uint64_t private_bytes = 0;
};

// Throws Error(kInvalidArgument) if a trace is bad, or if there is no request at all.
Workload LoadWorkload(const std::vector<std::string>& traces);

}  // namespace shapecache::cli
