#include "client/cli/commands/shape_arguments.h"

#include "core/shape/refuse.h"
#include "core/text/parse.h"
#include "core/text/pasted_shape.h"
#include "shapecache/shape.h"

namespace shapecache::cli {
namespace {

Shape ParseShape(const ShapeArguments& arguments) {
  if (arguments.words && arguments.shape) internal::Refuse("give a shape or --words, not both");
  if (arguments.words) return text::ParseWords(*arguments.words);
  if (!arguments.shape) internal::Refuse("name a shape, such as 32x128x768, or give --words");
  text::ShapeOptions options;
  if (arguments.dtype) options.dtype = ParseDType(*arguments.dtype);
  if (arguments.strides) options.strides = text::ParseIntegers(*arguments.strides);
  if (arguments.order) options.order = ParseOrder(*arguments.order);
  return text::ParseShape(*arguments.shape, options);
}

}  // namespace

text::Request ParseRequest(const ShapeArguments& arguments) {
  const Shape shape = ParseShape(arguments);
  return text::Request::From(
      arguments.dims
          ? internal::TadKey(shape, text::ParseIntegers(*arguments.dims), arguments.keep_dims)
          : internal::ShapeKey(shape));
}

bool StatesOrder(const ShapeArguments& arguments) {
  const bool is_pasted =
      !text::TryParseList(arguments.shape.value_or(""), text::ListItems::kIntegers).ok();
  return is_pasted || arguments.order || !arguments.strides;
}

}  // namespace shapecache::cli
