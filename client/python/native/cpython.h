// C++ wrappers for the CPython API, which own references and turn errors into exceptions.
//
// At interpreter exit, CPython ends a thread that asks for the GIL by unwinding its stack. So code
// in this module that may take the GIL must not be `noexcept`, in a destructor, or under `catch
// (...)`.
//
// The module also runs on free-threaded Python, which has no GIL. So its globals are set at import
// and never again. It also has no function-local statics: a thread that waited for one to be
// initialised would block Python's garbage collector, for which the initialising thread may be
// waiting.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <exception>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "shapecache/id.h"

namespace shapecache::python {

// Thrown once Python's error indicator is set.
struct PythonError : std::exception {};

// Returns `result`, or throws PythonError if it is null, which is how the CPython API reports an
// error.
template <typename T>
T* Checked(T* result) {
  if (result == nullptr) throw PythonError();
  return result;
}

// Raises a TypeError. `format` uses the conversions of PyErr_Format.
template <typename... Args>
[[noreturn]] void ThrowTypeError(const char* format, Args... args) {
  PyErr_Format(PyExc_TypeError, format, args...);
  throw PythonError();
}

struct DecRef {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, DecRef>;

// Takes ownership of a new reference, or throws PythonError if it is null.
inline Owned Own(PyObject* object) { return Owned(Checked(object)); }

// Whether an optional argument was passed, as something other than None.
inline bool Given(const PyObject* argument) { return argument != nullptr && argument != Py_None; }

// Returns the UTF-8 form of `text`, which must be a str. The result is valid while `text` lives.
std::string_view TextOf(PyObject* text);

// Imports `module` and returns its attribute `name`.
Owned Import(const char* module, const char* name);

// Returns a hash for Python. It is never -1, which would signal an error.
inline Py_hash_t HashOf(const Id& id) { return static_cast<Py_hash_t>(id.low >> 1); }

// Sets Python's error indicator from the exception being handled.
void RaiseCurrentException();

// Runs `body` for a call from Python, and returns its new reference. If `body` throws, this sets
// Python's error indicator and returns null.
template <typename Body>
PyObject* Guard(const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    RaiseCurrentException();
    return nullptr;
  }
}

// Defines a Python class whose objects each contain one T. The objects can be weakly referenced.
// The class cannot be subclassed, and Python code can instantiate it only if it has a Py_tp_new.
template <typename T>
class Boxed {
 public:
  // Creates the class and adds it to `module`. Call it once.
  static void AddTo(PyObject* module, const char* name, std::vector<PyType_Slot> slots) {
    const bool has_new = std::ranges::count(slots, Py_tp_new, &PyType_Slot::slot) > 0;
    slots.push_back({Py_tp_dealloc, reinterpret_cast<void*>(Dealloc)});
    slots.push_back({Py_tp_members, members_.data()});
    slots.emplace_back();
    PyType_Spec spec = {.name = name,
                        .basicsize = sizeof(Object),
                        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
                        .slots = slots.data()};
    if (!has_new) spec.flags |= Py_TPFLAGS_DISALLOW_INSTANTIATION;
    type_ = reinterpret_cast<PyTypeObject*>(Checked(PyType_FromSpec(&spec)));
    if (PyModule_AddType(module, type_) < 0) throw PythonError();
  }

  // Returns a new Python object whose T is constructed from `arguments`.
  template <typename... Arguments>
  static PyObject* New(Arguments&&... arguments) {
    Object* const object = Checked(PyObject_New(Object, type_));
    object->head.weak_references = nullptr;
    new (&object->value) T{std::forward<Arguments>(arguments)...};
    return &object->head.header;
  }

  static bool Is(PyObject* object) { return Py_IS_TYPE(object, type_); }
  static T& Of(PyObject* object) { return reinterpret_cast<Object*>(object)->value; }

 private:
  struct Head {
    PyObject header;
    PyObject* weak_references;
  };
  struct Object {
    Head head;
    T value;
  };

  static void Dealloc(PyObject* object) {
    PyObject_ClearWeakRefs(object);
    std::destroy_at(&Of(object));
    PyObject_Free(object);
    Py_DECREF(type_);
  }

  static inline PyTypeObject* type_ = nullptr;
  static inline std::array members_ = {
      PyMemberDef{"__weaklistoffset__", T_PYSSIZET, offsetof(Head, weak_references), READONLY},
      PyMemberDef{}};
};

template <typename Result, typename... Args>
PyType_Slot Slot(int id, Result (*function)(Args...)) {
  return {id, reinterpret_cast<void*>(function)};
}

inline PyType_Slot DocSlot(const char* text) { return {Py_tp_doc, const_cast<char*>(text)}; }

}  // namespace shapecache::python
