// What the module consists of.
#pragma once

#include "client/python/native/cpython.h"

namespace shapecache::python {

// Shape and check_layout.
void AddShape(PyObject* module);
// ShapeRef and TadRef.
void AddHandles(PyObject* module);
// Client and connect.
void AddClient(PyObject* module);

}  // namespace shapecache::python
