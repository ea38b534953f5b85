#include "client/cli/commands/shape_arguments.h"

#include <cstdint>
#include <vector>

#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "core/text/parse.h"
#include "shapecache/shape.h"

namespace shapecache::cli {
namespace {

// A long list that ends in an order is far more often words, if with a piece missing, than extents.
bool LooksLikeWords(const std::vector<int64_t>& list) {
  return (internal::IsFramed(list) || list.size() >= internal::WordCount(1)) &&
         (list.back() == static_cast<int64_t>(Order::kC) ||
          list.back() == static_cast<int64_t>(Order::kF));
}

// Reads text that may be words, a line of a log, or extents. Returns nothing for extents.
std::optional<Shape> ParsePastedWords(const std::string& typed) {
  std::vector<int64_t> list;
  try {
    list = text::ParseIntegers(typed);
  } catch (const Error&) {
    return Shape(RawWords(text::ParseWords(typed)));
  }
  if (typed.find('x') != std::string::npos || !LooksLikeWords(list)) return std::nullopt;
  try {
    return Shape(RawWords(list));
  } catch (const Error& error) {
    internal::Refuse(error.what(), " (read as shapeInfo words: for extents, give --dtype)");
  }
}

Shape ParseShape(const ShapeArguments& arguments) {
  if (arguments.words && arguments.shape) internal::Refuse("give a shape or --words, not both");
  if (arguments.words) return Shape(RawWords(text::ParseWords(*arguments.words)));
  if (!arguments.shape) internal::Refuse("name a shape, such as 32x128x768, or give --words");
  if (!arguments.dtype && !arguments.strides && !arguments.order) {
    if (const std::optional<Shape> pasted = ParsePastedWords(*arguments.shape)) return *pasted;
  }
  const DType dtype = arguments.dtype ? ParseDType(*arguments.dtype) : DType::kFloat32;
  const std::vector<int64_t> extents = text::ParseIntegers(*arguments.shape);
  std::optional<Order> order;
  if (arguments.order) order = ParseOrder(*arguments.order);
  if (!arguments.strides) return Shape::Dense(dtype, extents, order.value_or(Order::kC));
  return Shape::Strided(dtype, extents, text::ParseIntegers(*arguments.strides), order);
}

}  // namespace

text::Request ParseRequest(const ShapeArguments& arguments) {
  const Shape shape = ParseShape(arguments);
  return text::Request::From(
      arguments.dims
          ? internal::TadKey(shape, text::ParseIntegers(*arguments.dims), arguments.keep_dims)
          : internal::ShapeKey(shape));
}

}  // namespace shapecache::cli
