#include "client/python/native/shape_argument.h"

#include "client/python/native/arrays.h"
#include "client/python/native/dtypes.h"

namespace shapecache::python {

Shape BuildShape(const ShapeArgument& argument) {
  const std::optional<Order> order = OrderOf(argument.order);
  if (!Given(argument.dtype) && !Given(argument.strides)) {
    return ShapeOfArray(argument.shape, order);
  }
  if (!IsExtents(argument.shape)) {
    ThrowTypeError("dtype and strides go with extents in a tuple or list, not with a %s",
                   Py_TYPE(argument.shape)->tp_name);
  }
  if (!Given(argument.dtype)) ThrowTypeError("%s", "extents need a dtype");

  const DType dtype = DTypeOf(argument.dtype);
  IntList extents(argument.shape, "shape");
  if (!Given(argument.strides)) {
    return Shape::Dense(dtype, extents.values(), order.value_or(Order::kC));
  }
  IntList strides(argument.strides, "strides");
  return Shape::Strided(dtype, extents.values(), strides.values(), order);
}

ShapeValue ValueOf(const ShapeArgument& argument) {
  Shape shape = WithWords(argument, [](RawWords words) { return Shape(words); });
  if (Given(argument.words) || Boxed<ShapeRef>::Is(argument.shape)) return {std::move(shape)};
  if (Boxed<ShapeValue>::Is(argument.shape)) return Boxed<ShapeValue>::Of(argument.shape);
  const bool has_strides = Given(argument.strides) || !IsExtents(argument.shape);
  return {std::move(shape), has_strides && !Given(argument.order)};
}

}  // namespace shapecache::python
