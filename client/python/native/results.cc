#include "client/python/native/results.h"

#include <array>

namespace shapecache::python {
namespace {

// A named tuple of two fields.
struct PairType {
  void AddTo(PyObject* module, const char* name, const char* doc) {
    PyStructSequence_Desc description = {name, doc, fields.data(), 2};
    type = Checked(PyStructSequence_NewType(&description));
    if (PyModule_AddType(module, type) < 0) throw PythonError();
  }

  [[nodiscard]] PyObject* New(Owned first, PyObject* second) const {
    Owned owned_second = Own(second);
    PyObject* const pair = Checked(PyStructSequence_New(type));
    PyStructSequence_SetItem(pair, 0, first.release());
    PyStructSequence_SetItem(pair, 1, owned_second.release());
    return pair;
  }

  std::array<PyStructSequence_Field, 3> fields;
  PyTypeObject* type = nullptr;
};

PairType reshaped = {{{{"shape", "The view's shape or, if needs_copy, the dense copy's."},
                       {"needs_copy", "True if no view of the data has the new extents."}}}};
PairType sliced = {{{{"shape", "The slice's shape."},
                     {"offset", "Of its first element from that of its input, in elements."}}}};
PairType padded = {{{{"shape", "The shape within the padded array."},
                     {"allocation_length", "The elements of the whole padded array."}}}};

}  // namespace

PyObject* NewText(std::string_view text) {
  return Checked(PyUnicode_FromStringAndSize(text.data(), std::ssize(text)));
}

PyObject* NewTuple(std::span<const int64_t> values) {
  Owned tuple = Own(PyTuple_New(std::ssize(values)));
  for (Py_ssize_t i = 0; i < std::ssize(values); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, Checked(PyLong_FromLongLong(values[i])));
  }
  return tuple.release();
}

void AddResults(PyObject* module) {
  reshaped.AddTo(module, "shapecache.Reshaped", "The result of a reshape.");
  sliced.AddTo(module, "shapecache.Sliced", "The result of Shape.slice.");
  padded.AddTo(module, "shapecache.Padded", "The result of Shape.padded.");
}

PyObject* NewReshaped(PyObject* shape, bool needs_copy) {
  return reshaped.New(Owned(shape), PyBool_FromLong(needs_copy));
}

PyObject* NewSliced(PyObject* shape, int64_t offset) {
  return sliced.New(Owned(shape), PyLong_FromLongLong(offset));
}

PyObject* NewPadded(PyObject* shape, int64_t allocation_length) {
  return padded.New(Owned(shape), PyLong_FromLongLong(allocation_length));
}

}  // namespace shapecache::python
