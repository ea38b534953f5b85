// Recorded sequences of requests.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/text/request.h"

namespace shapecache::text {

struct Trace {
  std::string name;
  std::vector<Request> keys;    // All valid.
  std::vector<uint32_t> order;  // The sequence, as indexes into `keys`.
};

// Loads the key file NAME.keys.jsonl[.gz], or one of any other name. The sequence is that of
// NAME.order.u32[.gz] beside it (little-endian line numbers from 0), or else each key once.
// Throws Error(kInvalidArgument), with the file and the line, at the first fault in either.
Trace LoadTrace(const std::string& path);

}  // namespace shapecache::text
