#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/text/request.h"

namespace shapecache::cli {

// One or more traces, concatenated into one sequence of requests over a list of distinct keys.
struct Workload {
  // Each key is as the first trace to use it wrote it, so its dims may not be normalised.
  std::vector<text::Request> keys;
  std::vector<uint32_t> order;  // The requests, as indexes into `keys`. Every key occurs.
  uint64_t packs = 0;           // How many of the keys are TAD packs.
  // The payload of one private cache: each shape once, and one table for each pack.
  uint64_t private_bytes = 0;
};

// Throws Error(kInvalidArgument) if a trace is bad, or if there is no request at all.
Workload LoadWorkload(const std::vector<std::string>& traces);

}  // namespace shapecache::cli
