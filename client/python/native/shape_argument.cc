#include "client/python/native/shape_argument.h"

#include "client/python/native/arrays.h"
#include "client/python/native/dtypes.h"

namespace shapecache::python {

Shape BuildShape(const ShapeArgument& argument) {
  const std::optional<Order> order = OrderOf(argument.order);
  if (!Given(argument.dtype) && !Given(argument.strides)) {
    return ShapeOfArray(argument.shape, order);
  }
  // An array of integers could be meant as itself or as extents.
  if (!PyTuple_Check(argument.shape) && !PyList_Check(argument.shape) &&
      !PyLong_Check(argument.shape)) {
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

}  // namespace shapecache::python
