// Reads a shape from a call's arguments, which may give it as extents with a dtype, an array, a
// Shape, a ShapeRef or raw words.
#pragma once

#include "client/python/native/arguments.h"
#include "client/python/native/cpython.h"
#include "client/python/native/shape_value.h"
#include "shapecache/handles.h"
#include "shapecache/shape.h"

namespace shapecache::python {

// Borrowed references to the arguments. Any of them may be null or None.
struct ShapeArgument {
  PyObject* shape;
  PyObject* dtype;
  PyObject* strides;
  PyObject* order;
  PyObject* words;
};

// Returns whether `shape` is a list of extents. A NumPy array of integers is not: it stands for its
// own shape.
inline bool IsExtents(PyObject* shape) {
  return PyTuple_Check(shape) || PyList_Check(shape) || PyLong_Check(shape);
}

// Builds a shape from extents and a dtype, or from an array.
Shape BuildShape(const ShapeArgument& argument);

// Calls `use` with the shape's words, and returns its result. `use` may read the words without the
// GIL. Words that the caller passed as `words` have not been validated.
template <typename Use>
auto WithWords(const ShapeArgument& argument, const Use& use) {
  const bool has_layout = Given(argument.dtype) || Given(argument.strides) || Given(argument.order);
  if (Given(argument.words)) {
    if (Given(argument.shape) || has_layout) {
      ThrowTypeError("%s", "words cannot be combined with shape, dtype, strides or order");
    }
    IntList words(argument.words, "words");
    return use(RawWords(words.values()));
  }
  if (!Given(argument.shape)) ThrowTypeError("%s", "a shape, or words, must be given");
  const bool is_handle = Boxed<ShapeRef>::Is(argument.shape);
  if (!is_handle && !Boxed<ShapeValue>::Is(argument.shape)) return use(BuildShape(argument));
  if (has_layout) {
    ThrowTypeError("a %s has its own dtype, strides and order", Py_TYPE(argument.shape)->tp_name);
  }
  return use(is_handle ? RawWords(Boxed<ShapeRef>::Of(argument.shape))
                       : RawWords(Boxed<ShapeValue>::Of(argument.shape).shape));
}

// Returns the shape that WithWords would pass on, after validating it.
ShapeValue ValueOf(const ShapeArgument& argument);

}  // namespace shapecache::python
