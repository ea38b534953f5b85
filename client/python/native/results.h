// Converts C++ values to Python objects. Each New function returns a new reference, or throws
// PythonError.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "client/python/native/cpython.h"

namespace shapecache::python {

PyObject* NewText(std::string_view text);
PyObject* NewTuple(std::span<const int64_t> values);

// AddResults adds the named tuples Reshaped, Sliced and Padded to the module. The functions that
// create them steal the reference to `shape`.
void AddResults(PyObject* module);
PyObject* NewReshaped(PyObject* shape, bool needs_copy);
PyObject* NewSliced(PyObject* shape, int64_t offset);
PyObject* NewPadded(PyObject* shape, int64_t allocation_length);

}  // namespace shapecache::python
