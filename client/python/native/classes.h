// These functions add the classes and functions to the extension module, at import.
#pragma once

#include "client/python/native/cpython.h"

namespace shapecache::python {

// Adds Shape and check_layout.
void AddShape(PyObject* module);
// Adds ShapeRef and TadRef.
void AddHandles(PyObject* module);
// Adds Client and connect.
void AddClient(PyObject* module);

}  // namespace shapecache::python
