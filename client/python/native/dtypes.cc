#include "client/python/native/dtypes.h"

namespace shapecache::python {
namespace {

// Far more spellings than a program uses. Further ones are parsed on every call.
constexpr Py_ssize_t kMaxKnownDTypes = 256;

// A dict from a spelling to its DType's value. Entries are only added, and CPython makes each
// operation atomic, so a borrowed value stays valid without the GIL.
PyObject* known_dtypes = nullptr;

// A thread mostly passes one object again and again. The reference keeps that object's address
// unique. A thread that ends cannot call Python, so its last reference is never dropped.
struct LatestDType {
  PyObject* spelling = nullptr;
  DType value{};
};
constinit thread_local LatestDType latest_dtype;

DType Parse(PyObject* dtype) {
  if (dtype == reinterpret_cast<PyObject*>(&PyFloat_Type) ||
      dtype == reinterpret_cast<PyObject*>(&PyLong_Type)) {
    ThrowTypeError("dtype %R has 64 bits in NumPy and 32 in ND4J: name the width", dtype);
  }
  const Owned name =
      Own(PyType_Check(dtype) ? PyObject_GetAttrString(dtype, "__name__") : PyObject_Str(dtype));
  return ParseDType(TextOf(name.get()));
}

DType LookUp(PyObject* dtype) {
  if (PyObject* const value = PyDict_GetItemWithError(known_dtypes, dtype)) {
    return static_cast<DType>(PyLong_AsLong(value));
  }
  if (PyErr_Occurred() != nullptr) throw PythonError();
  const DType parsed = Parse(dtype);
  if (PyDict_Size(known_dtypes) < kMaxKnownDTypes) {
    const Owned value = Own(PyLong_FromLong(static_cast<int>(parsed)));
    Checked(PyDict_SetDefault(known_dtypes, dtype, value.get()));
  }
  return parsed;
}

[[gnu::noinline]] DType LookUpAndRemember(PyObject* dtype) {
  const DType value = LookUp(dtype);
  Py_XDECREF(std::exchange(latest_dtype, {Py_NewRef(dtype), value}).spelling);
  return value;
}

}  // namespace

void InitDTypes() { known_dtypes = Checked(PyDict_New()); }

DType DTypeOf(PyObject* dtype) {
  const LatestDType latest = latest_dtype;
  return dtype == latest.spelling ? latest.value : LookUpAndRemember(dtype);
}

}  // namespace shapecache::python
