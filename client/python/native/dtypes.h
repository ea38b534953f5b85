// Converts the many ways to write a dtype in Python to a DType.
#pragma once

#include "client/python/native/cpython.h"
#include "shapecache/dtype.h"

namespace shapecache::python {

// Call once, at import.
void InitDTypes();

// Takes a name, a NumPy or PyTorch dtype, or a NumPy scalar type.
DType DTypeOf(PyObject* dtype);

}  // namespace shapecache::python
