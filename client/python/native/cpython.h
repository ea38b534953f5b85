// The CPython API with C++ manners: owned references, and errors as exceptions.
//
// At interpreter exit, CPython ends a thread that asks for the GIL by unwinding its stack. So
// nothing in this module that may take the GIL is `noexcept`, a destructor, or under `catch (...)`.
//
// The module also runs where Python has no GIL. So its globals are set at import and never again,
// and it has no function-local statics: a thread that waited for one to be initialised would block
// Python's garbage collector, for which the initialising thread may be waiting.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <exception>
#include <memory>
#include <string_view>
#include <utility>

namespace shapecache::python {

// Thrown once Python's error indicator is set.
struct PythonError : std::exception {};

// For a result of the CPython API that is null on error.
template <typename T>
T* Checked(T* result) {
  if (result == nullptr) throw PythonError();
  return result;
}

// Takes PyErr_Format's conversions.
template <typename... Args>
[[noreturn]] void ThrowTypeError(const char* format, Args... args) {
  PyErr_Format(PyExc_TypeError, format, args...);
  throw PythonError();
}

struct DecRef {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, DecRef>;

// Takes a new reference, or throws if it is null.
inline Owned Own(PyObject* object) { return Owned(Checked(object)); }

// Whether an optional argument was passed, as something other than None.
inline bool Given(const PyObject* argument) { return argument != nullptr && argument != Py_None; }

// Lives as long as `text`, which must be a str.
std::string_view TextOf(PyObject* text);
PyObject* NewText(std::string_view text);

// Sets Python's error indicator from the exception being handled.
void RaiseCurrentException();

// Runs `body` for Python: returns its new reference, or null with the error set.
template <typename Body>
PyObject* Guard(const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    RaiseCurrentException();
    return nullptr;
  }
}

// The Python class whose objects each hold one T. It cannot be instantiated or subclassed in
// Python.
template <typename T>
class Boxed {
 public:
  // Creates the class, once. `slots` must include Dealloc.
  static void AddTo(PyObject* module, const char* name, PyType_Slot* slots) {
    PyType_Spec spec = {
        .name = name,
        .basicsize = sizeof(Object),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
        .slots = slots};
    type_ = reinterpret_cast<PyTypeObject*>(Checked(PyType_FromSpec(&spec)));
    if (PyModule_AddType(module, type_) < 0) throw PythonError();
  }

  static PyObject* New(T value) {
    Object* const object = Checked(PyObject_New(Object, type_));
    std::construct_at(&object->value, std::move(value));
    return &object->header;
  }

  static bool Is(PyObject* object) { return Py_IS_TYPE(object, type_); }
  static T& Of(PyObject* object) { return reinterpret_cast<Object*>(object)->value; }

  static void Dealloc(PyObject* object) {
    std::destroy_at(&Of(object));
    PyObject_Free(object);
    Py_DECREF(type_);
  }

 private:
  struct Object {
    PyObject header;
    T value;
  };

  static inline PyTypeObject* type_ = nullptr;
};

template <typename Result, typename... Args>
PyType_Slot Slot(int id, Result (*function)(Args...)) {
  return {id, reinterpret_cast<void*>(function)};
}

inline PyType_Slot DocSlot(const char* text) { return {Py_tp_doc, const_cast<char*>(text)}; }

}  // namespace shapecache::python
