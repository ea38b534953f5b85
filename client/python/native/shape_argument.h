// The several ways to name a shape in a call.
#pragma once

#include "client/python/native/arguments.h"
#include "client/python/native/cpython.h"
#include "client/python/native/shape_value.h"
#include "shapecache/handles.h"
#include "shapecache/shape.h"

namespace shapecache::python {

// Borrowed arguments. Any may be null or None.
struct ShapeArgument {
  PyObject* shape;
  PyObject* dtype;
  PyObject* strides;
  PyObject* order;
  PyObject* words;
};

// Whether `shape` lists extents. A NumPy array of integers does not: it stands for its own shape.
inline bool IsExtents(PyObject* shape) {
  return PyTuple_Check(shape) || PyList_Check(shape) || PyLong_Check(shape);
}

// Builds the shape of extents and a dtype, or of an array.
Shape BuildShape(const ShapeArgument& argument);

// Returns `use(words)`. The words may be read without the GIL, and have not all been validated.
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

// The shape that WithWords would give, validated.
ShapeValue ValueOf(const ShapeArgument& argument);

}  // namespace shapecache::python
