#include "client/python/native/cpython.h"

#include <new>

#include "shapecache/error.h"

namespace shapecache::python {
namespace {

const char* ClassNameOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return "InvalidArgumentError";
    case ErrorCode::kUnavailable:
      return "UnavailableError";
    case ErrorCode::kExhausted:
      return "ExhaustedError";
    case ErrorCode::kIncompatible:
      return "IncompatibleError";
    case ErrorCode::kPermissionDenied:
      return "PermissionDeniedError";
  }
  return "Error";
}

// If a step fails, its own error is the one raised.
void Raise(const Error& error) {
  const Owned errors(PyImport_ImportModule("shapecache._errors"));
  if (!errors) return;
  const Owned type(PyObject_GetAttrString(errors.get(), ClassNameOf(error.code())));
  // Unlike PyErr_SetString, this copes with a path that is not UTF-8.
  if (type) PyErr_Format(type.get(), "%s", error.what());
}

}  // namespace

std::string_view TextOf(PyObject* text) {
  Py_ssize_t size = 0;
  const char* const data = PyUnicode_AsUTF8AndSize(text, &size);
  if (data == nullptr) {
    PyErr_Clear();
    throw Error(ErrorCode::kInvalidArgument, "a name is not valid Unicode text");
  }
  return {data, static_cast<size_t>(size)};
}

Owned Import(const char* module, const char* name) {
  return Own(PyObject_GetAttrString(Own(PyImport_ImportModule(module)).get(), name));
}

void RaiseCurrentException() {
  try {
    throw;
  } catch (const PythonError&) {
    return;
  } catch (const Error& error) {
    Raise(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
}

}  // namespace shapecache::python
