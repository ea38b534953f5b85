// Shapes as people paste them. Bad text throws Error(kInvalidArgument), with a message that is safe
// to print. So does text that has several different shapes.
#pragma once

#include <string_view>

#include "core/text/shape_options.h"
#include "shapecache/shape.h"

namespace shapecache::text {

// Reads a list of extents, a list of shapeInfo words, or a line of a log that has words in brackets
// or a description (see described_shape.h). `options` supply what the text leaves out, and must not
// contradict it. The dtype defaults to float32.
//
// A list is never read as shapeInfo words if the text shows that it is extents, as "2x3",
// "torch.Size([2, 3])" and "shape=[2, 3]" do. docs/cli.md has the rules.
Shape ParseShape(std::string_view text, const ShapeOptions& options = {});

// Like ParseShape, but reads any list as shapeInfo words, however the text labels it.
Shape ParseWords(std::string_view text);

}  // namespace shapecache::text
