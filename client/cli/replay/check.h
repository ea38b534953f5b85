// Checks a worker's answers against a direct computation.
#pragma once

#include <cstdint>
#include <span>

#include "core/text/request.h"

namespace shapecache::cli {

// What a worker read. For a shape, only `words` is set.
struct Answer {
  std::span<const int64_t> words;  // Of the shape, or of a pack's sub-tensors.
  std::span<const int64_t> offsets;
  std::span<const int64_t> dims;
};

// Reads every word and offset. The offsets are worked out from the request's own extents and
// strides, by none of the code that fills or shares the pool's tables.
bool IsRight(const text::Request& request, const Answer& answer);

}  // namespace shapecache::cli
