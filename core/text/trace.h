// Recorded sequences of requests.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/text/request.h"

namespace shapecache::text {

struct Trace {
  std::string name;
  std::vector<Request> keys;    // One valid request for each line of the key file.
  std::vector<uint32_t> order;  // The sequence, as indexes into `keys`.
};

// Loads a trace from the key file at `path`, which is usually named NAME.keys.jsonl[.gz]. The
// sequence comes from NAME.order.u32[.gz] in the same directory, which lists line numbers, counted
// from 0, as little-endian uint32. Without that file, the sequence has each key once. Throws
// Error(kInvalidArgument), which names the file and the place, at the first error in either.
Trace LoadTrace(const std::string& path);

}  // namespace shapecache::text
