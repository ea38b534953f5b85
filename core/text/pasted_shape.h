// Shapes as people paste them. Bad text throws Error(kInvalidArgument), with a message that is safe
// to print.
//
// A description is a form that names its parts. It may stand anywhere in the text:
//
//   float32[2, 3] strides=[3, 1] order=c ews=1                           Shape::ToString
//   (FLOAT,[2,3],c)                                                      ND4J's failed operations
//   Rank: 2, DataType: FLOAT, Offset: 0, Order: c, Shape: [2,3], Stride: [3,1]
//   Rank: 2,Offset: 0 Order: c Shape: [2,3],  stride: [3,1]              ND4J's shapeInfoToString
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "shapecache/shape.h"

namespace shapecache::text {

// What the user has said about a shape beside its text.
struct ShapeOptions {
  std::optional<DType> dtype;
  std::optional<std::vector<int64_t>> strides;
  std::optional<Order> order;
};

// Reads a description, a list of extents, a list of words, or a line of a log that has words in
// brackets. The options complete the text, and must not contradict it. The dtype defaults to
// float32.
//
// A list is taken for words only if it looks like them, if there are no options, and if the text
// does not call it extents, as "2x3", "torch.Size([2, 3])" and "shape=[2, 3]" do.
Shape ParseShape(std::string_view text, const ShapeOptions& options = {});

// For text that the user says is words: reads a description, a list, or a list in a line of a log.
Shape ParseWords(std::string_view text);

}  // namespace shapecache::text
