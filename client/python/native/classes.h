// What the module consists of.
#pragma once

#include "client/python/native/cpython.h"

namespace shapecache::python {

// ShapeRef and TadRef.
void AddHandles(PyObject* module);
// Client, connect and Reshaped.
void AddClient(PyObject* module);

}  // namespace shapecache::python
