// The C++ state inside an object of the Python class Shape.
#pragma once

#include <optional>
#include <utility>

#include "shapecache/shape.h"

namespace shapecache::python {

struct ShapeValue {
  Shape shape;
  // Whether the order was inferred from the strides, and not given by the user. An inferred order
  // says nothing about how the user counts the elements, so a reshape then defaults to 'c', as in
  // NumPy.
  bool order_is_inferred = false;

  // Wraps a shape that was derived from this one and has kept its order.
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
