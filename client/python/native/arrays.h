// The shapes of other libraries' arrays. Their data is never read, so it may be on any device.
#pragma once

#include <optional>

#include "client/python/native/cpython.h"
#include "shapecache/shape.h"

namespace shapecache::python {

// Call once, at import.
void InitArrays();

// For a NumPy array, a PyTorch tensor or a DLPack tensor. Raises TypeError for anything else.
Shape ShapeOfArray(PyObject* array, std::optional<Order> order);

}  // namespace shapecache::python
