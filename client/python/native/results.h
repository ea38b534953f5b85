// From C++ values to Python's. Each function returns a new reference, or throws PythonError.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "client/python/native/cpython.h"

namespace shapecache::python {

PyObject* NewText(std::string_view text);
PyObject* NewTuple(std::span<const int64_t> values);

// The named tuples Reshaped, Sliced and Padded. They take over the reference to `shape`.
void AddResults(PyObject* module);
PyObject* NewReshaped(PyObject* shape, bool needs_copy);
PyObject* NewSliced(PyObject* shape, int64_t offset);
PyObject* NewPadded(PyObject* shape, int64_t allocation_length);

}  // namespace shapecache::python
