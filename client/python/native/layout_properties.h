// The attributes that the Python classes Shape and ShapeRef have in common.
#pragma once

#include <array>

#include "client/python/native/members.h"
#include "client/python/native/results.h"
#include "shapecache/shape.h"

namespace shapecache::python {

// Returns a class's table of attributes: `own`, then the common ones, then the empty entry that
// ends the table. `kShapeOf` is a function that returns the Shape of a T.
template <typename T, auto kShapeOf, typename... Own>
auto WithLayoutProperties(Own... own) {
  return std::array{
      own...,
      Property<T>("extents", "The length of each axis.",
                  [](const T& self) { return NewTuple(kShapeOf(self).extents()); }),
      Property<T>("strides", "The step along each axis, in elements.",
                  [](const T& self) { return NewTuple(kShapeOf(self).strides()); }),
      Property<T>("dtype", "The element type's name, such as 'float32'.",
                  [](const T& self) { return NewText(DTypeName(kShapeOf(self).dtype())); }),
      Property<T>("order", "'c' or 'f'.",
                  [](const T& self) {
                    return PyUnicode_FromOrdinal(static_cast<int>(kShapeOf(self).order()));
                  }),
      PyGetSetDef{}};
}

}  // namespace shapecache::python
