// Defines the attributes and methods of a Boxed class from lambdas that capture nothing.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "client/python/native/cpython.h"

namespace shapecache::python {

// The arguments of a METH_VARARGS | METH_KEYWORDS call. Methods that must be fast use Signature
// instead.
struct Arguments {
  PyObject* positional;
  PyObject* keywords;

  // Returns the arguments as borrowed references, in the order of the names. An argument that was
  // not passed is null. `format` is as for PyArg_ParseTupleAndKeywords, with an O for each name.
  template <typename... Names>
  std::array<PyObject*, sizeof...(Names)> Parse(const char* format, Names... names) const {
    std::array<char*, sizeof...(Names) + 1> listed = {const_cast<char*>(names)..., nullptr};
    std::array<PyObject*, sizeof...(Names)> values{};
    const auto parse = [&](auto&... value) {
      return PyArg_ParseTupleAndKeywords(positional, keywords, format, listed.data(), &value...);
    };
    if (std::apply(parse, values) == 0) throw PythonError();
    return values;
  }
};

// Casts a function to PyCFunction, the type that PyMethodDef uses for every calling convention.
template <typename... Args>
PyCFunction AsPyCFunction(PyObject* (*function)(Args...)) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

// Defines a read-only attribute. `Read` takes a T and returns a new reference.
template <typename T, typename Read>
PyGetSetDef Property(const char* name, const char* doc, Read /*read*/) {
  const getter get = [](PyObject* self, void* /*closure*/) {
    return Guard([&] { return Read()(Boxed<T>::Of(self)); });
  };
  return {.name = name, .get = get, .doc = doc};
}

// Defines a method. `Body` takes a T, and also Arguments if the method has any.
template <typename T, typename Body>
PyMethodDef Method(const char* name, const char* doc, Body /*body*/) {
  if constexpr (std::is_invocable_v<Body, T&>) {
    const PyCFunction call = [](PyObject* self, PyObject* /*no_arguments*/) {
      return Guard([&] { return Body()(Boxed<T>::Of(self)); });
    };
    return {name, call, METH_NOARGS, doc};
  } else {
    const PyCFunctionWithKeywords call = [](PyObject* self, PyObject* args, PyObject* keywords) {
      return Guard([&] { return Body()(Boxed<T>::Of(self), Arguments{args, keywords}); });
    };
    return {name, AsPyCFunction(call), METH_VARARGS | METH_KEYWORDS, doc};
  }
}

// Defines a function of the module or, with METH_STATIC, a static method. `Body` takes Arguments.
template <typename Body>
PyMethodDef Function(const char* name, const char* doc, Body /*body*/, int flags = 0) {
  const PyCFunctionWithKeywords call = [](PyObject* /*self*/, PyObject* args, PyObject* keywords) {
    return Guard([&] { return Body()(Arguments{args, keywords}); });
  };
  return {name, AsPyCFunction(call), METH_VARARGS | METH_KEYWORDS | flags, doc};
}

// Returns `self` and ignores any argument. It serves as __enter__, and as __copy__ and __deepcopy__
// of an immutable object.
inline PyObject* ReturnSelf(PyObject* self, PyObject* /*argument*/) { return Py_NewRef(self); }

// Implements == and != for the Py_tp_richcompare slot.
template <typename T, bool (*kEqual)(const T&, const T&)>
PyObject* Compare(PyObject* self, PyObject* other, int operation) {
  if (!Boxed<T>::Is(other) || (operation != Py_EQ && operation != Py_NE)) Py_RETURN_NOTIMPLEMENTED;
  return PyBool_FromLong(kEqual(Boxed<T>::Of(self), Boxed<T>::Of(other)) == (operation == Py_EQ));
}

}  // namespace shapecache::python
