// Shapes and lists as people type and paste them. Bad text throws Error(kInvalidArgument), with a
// message that is safe to print. For dtypes and orders, see ParseDType and ParseOrder.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace shapecache::text {

// Extents, strides or dims: "2x3x4", "2,3,4", "2 3 4", "[2, 3, 4]", "(5,)", "[]", "-1" or
// "torch.Size([2, 3])". Refuses what may hold a thousands separator: "1,000", "1,024x3".
std::vector<int64_t> ParseIntegers(std::string_view text);

// A shape's words, validated: a list as above, whose last item may be c or f; a log line that holds
// one such list in brackets; or ND4J's "Rank: 2, DataType: FLOAT, ... Shape: [2,3], Stride: [3,1]".
std::vector<int64_t> ParseWords(std::string_view text);

}  // namespace shapecache::text
