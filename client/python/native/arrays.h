// Reads the shapes of other libraries' arrays. It never reads their data, which may therefore be on
// any device.
#pragma once

#include <optional>

#include "client/python/native/cpython.h"
#include "shapecache/shape.h"

namespace shapecache::python {

// Call once, at import.
void InitArrays();

// Returns the shape of a NumPy array, a PyTorch tensor or a DLPack tensor. Raises TypeError for
// anything else.
Shape ShapeOfArray(PyObject* array, std::optional<Order> order);

}  // namespace shapecache::python
