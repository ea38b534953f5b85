// Parses descriptions, which are the printed forms of a shape that give its parts separately:
//
//   float32[2, 3] strides=[3, 1] order=c ews=1                           Shape::ToString
//   (FLOAT,[2,3],c)                                                      ND4J's failed operations
//   Rank: 2, DataType: FLOAT, Offset: 0, Order: c, Shape: [2,3], Stride: [3,1]
//   Rank: 2,Offset: 0 Order: c Shape: [2,3],  stride: [3,1]              ND4J's shapeInfoToString
#pragma once

#include <optional>
#include <string_view>

#include "shapecache/shape.h"

namespace shapecache::text {

// This is appended to each error message about text that cannot be read as a shape.
inline constexpr std::string_view kListOfForms =
    "These forms are read: extents, as in 2x3, [2, 3] or torch.Size([2, 3]); a shapeInfo, as in "
    "[2, 2,3, 3,1, 8192,1,99]; float32[2, 3] strides=[3, 1] order=c ews=1; ND4J's (FLOAT,[2,3],c); "
    "and ND4J's Rank: 2, Order: c, Shape: [2,3], Stride: [3,1]";

// If `text` starts with a description, this removes it and returns its shape. Otherwise it returns
// nothing and leaves `text` alone. ND4J's older form names no dtype, and gets `default_dtype`.
// Throws Error(kInvalidArgument) if the description is cut short, or if its values are not those of
// a shape.
std::optional<Shape> TakeDescription(std::string_view& text, DType default_dtype);

// Whether `name` is a dtype's name as Shape::ToString prints it.
bool IsPrintedDType(std::string_view name);

}  // namespace shapecache::text
