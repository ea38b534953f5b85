// What an object of the Python class Shape holds.
#pragma once

#include <optional>
#include <utility>

#include "shapecache/shape.h"

namespace shapecache::python {

struct ShapeValue {
  Shape shape;
  // Whether the order was chosen to fit strides. It then says nothing of the sequence in which the
  // user counts the elements, which is NumPy's: c.
  bool order_is_inferred = false;

  // For a shape that is derived from this one, and keeps its order.
  [[nodiscard]] ShapeValue With(Shape derived) const {
    return {std::move(derived), order_is_inferred};
  }

  [[nodiscard]] Order reshape_order() const {
    return order_is_inferred ? Order::kC : shape.order();
  }

  [[nodiscard]] Reshaped Reshape(Int64s extents, std::optional<Order> order) const {
    return shape.Reshape(extents, order.value_or(reshape_order()));
  }
};

}  // namespace shapecache::python
