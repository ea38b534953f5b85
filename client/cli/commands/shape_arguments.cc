#include "client/cli/commands/shape_arguments.h"

#include <cstdint>
#include <vector>

#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "core/text/parse.h"
#include "shapecache/shape.h"

namespace shapecache::cli {
namespace {

// Words end in an order, and a line of a log has a label or a level in it. A list like that is far
// more often words with a piece missing than it is extents.
bool LooksLikeWords(const std::string& typed) {
  try {
    const std::vector<int64_t> list = text::ParseIntegers(typed);
    return typed.find('x') == std::string::npos && !list.empty() &&
           (list.back() == static_cast<int64_t>(Order::kC) ||
            list.back() == static_cast<int64_t>(Order::kF)) &&
           (internal::IsFramed(list) || list.size() >= internal::WordCount(1));
  } catch (const Error&) {
    return typed.find_first_of(":=") != std::string::npos ||
           (typed.find('[') != std::string::npos && typed.size() > 16);
  }
}

Shape ParseShape(const ShapeArguments& arguments) {
  if (arguments.words && arguments.shape) internal::Refuse("give a shape or --words, not both");
  if (arguments.words) return Shape(RawWords(text::ParseWords(*arguments.words)));
  if (!arguments.shape) internal::Refuse("name a shape, such as 32x128x768, or give --words");
  const bool described = arguments.dtype || arguments.strides || arguments.order;
  if (!described && LooksLikeWords(*arguments.shape)) {
    try {
      return Shape(RawWords(text::ParseWords(*arguments.shape)));
    } catch (const Error& error) {
      internal::Refuse(error.what(), " (read as shapeInfo words: for extents, give --dtype)");
    }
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
