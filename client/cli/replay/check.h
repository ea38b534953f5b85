// Checks a worker's answers against a direct computation.
#pragma once

#include <cstdint>
#include <span>

#include "core/text/request.h"

namespace shapecache::cli {

// What a worker read. For a shape, only `words` is set.
struct Answer {
  std::span<const int64_t> words;  // The shape or, for a pack, the shape of its sub-tensors.
  std::span<const int64_t> offsets;
  std::span<const int64_t> dims;
};

// Returns whether every word and offset of `answer` is correct. It computes the expected offsets
// from the request's own extents and strides, with none of the code that fills or shares the pool's
// tables.
bool IsRight(const text::Request& request, const Answer& answer);

}  // namespace shapecache::cli
