#include "client/python/native/arguments.h"

#include <algorithm>
#include <cstdlib>
#include <string>

namespace shapecache::python {
namespace {

// Far more spellings than a program uses. Further ones are parsed on every call.
constexpr Py_ssize_t kMaxKnownDTypes = 256;

size_t IndexOf(PyObject* keyword, std::span<PyObject* const> names) {
  // A keyword that is written in the source is interned, like the names.
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == keyword) return i;
  }
  const auto equals = [&](PyObject* name) { return PyUnicode_Compare(name, keyword) == 0; };
  return std::ranges::find_if(names, equals) - names.begin();
}

// Reads a plain int below 2^30 with no call into CPython. Nearly every extent and stride is one.
std::optional<int64_t> SmallInt(PyObject* item) {
  if (!PyLong_CheckExact(item)) return std::nullopt;
  const auto* const number = reinterpret_cast<PyLongObject*>(item);
#if PY_VERSION_HEX >= 0x030C0000
  if (PyUnstable_Long_IsCompact(number) != 0) return PyUnstable_Long_CompactValue(number);
#else
  const Py_ssize_t signed_digit_count = Py_SIZE(item);
  if (signed_digit_count == 0) return 0;
  if (std::abs(signed_digit_count) == 1) return signed_digit_count * number->ob_digit[0];
#endif
  return std::nullopt;
}

int64_t Int64Of(PyObject* item, const char* name) {
  if (PyIndex_Check(item) == 0) {
    ThrowTypeError("%s must be integers, not %s", name, Py_TYPE(item)->tp_name);
  }
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(item, &overflow);
  if (overflow != 0) {
    throw Error(ErrorCode::kInvalidArgument,
                std::string(name) + " has a value that does not fit in 64 bits");
  }
  if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return value;
}

[[noreturn]] void ThrowTooLong(Py_ssize_t size, const char* name) {
  throw Error(ErrorCode::kInvalidArgument, std::string(name) + " has " + std::to_string(size) +
                                               " values: a shape has at most " +
                                               std::to_string(internal::kMaxRank) + " axes and " +
                                               std::to_string(internal::kMaxWords) + " words");
}

DType ParseDTypeObject(PyObject* dtype) {
  if (dtype == reinterpret_cast<PyObject*>(&PyFloat_Type) ||
      dtype == reinterpret_cast<PyObject*>(&PyLong_Type)) {
    ThrowTypeError("dtype %R has 64 bits in NumPy and 32 in ND4J: name the width", dtype);
  }
  const Owned name =
      Own(PyType_Check(dtype) ? PyObject_GetAttrString(dtype, "__name__") : PyObject_Str(dtype));
  return ParseDType(TextOf(name.get()));
}

DType LookUpDType(PyObject* dtype) {
  static PyObject* const known = Checked(PyDict_New());  // From a spelling to its DType's value.
  if (PyObject* const value = PyDict_GetItemWithError(known, dtype)) {
    return static_cast<DType>(PyLong_AsLong(value));
  }
  if (PyErr_Occurred() != nullptr) throw PythonError();
  const DType parsed = ParseDTypeObject(dtype);
  if (PyDict_GET_SIZE(known) < kMaxKnownDTypes &&
      PyDict_SetItem(known, dtype, Own(PyLong_FromLong(static_cast<int>(parsed))).get()) < 0) {
    throw PythonError();
  }
  return parsed;
}

}  // namespace

void BindKeywords(const char* function, const Call& call, std::span<PyObject* const> names,
                  std::span<PyObject*> values) {
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(call.keywords); ++i) {
    PyObject* const keyword = PyTuple_GET_ITEM(call.keywords, i);
    const size_t index = IndexOf(keyword, names);
    if (index == names.size()) {
      ThrowTypeError("%s() got an unexpected keyword argument %R", function, keyword);
    }
    if (values[index] != nullptr) {
      ThrowTypeError("%s() got multiple values for argument %R", function, keyword);
    }
    values[index] = call.args[call.positional_count + i];
  }
}

IntList::IntList(PyObject* integers, const char* name) {
  if (!TryCopySmallInts(integers)) CopyAny(integers, name);
}

bool IntList::TryCopySmallInts(PyObject* integers) {
  if (!PyTuple_Check(integers) && !PyList_Check(integers)) return false;
  const std::span items(PySequence_Fast_ITEMS(integers), PySequence_Fast_GET_SIZE(integers));
  if (items.size() > values_.size()) return false;
  for (size_t i = 0; i < items.size(); ++i) {
    const std::optional<int64_t> value = SmallInt(items[i]);
    if (!value) return false;
    values_[i] = *value;
  }
  size_ = items.size();
  return true;
}

void IntList::CopyAny(PyObject* integers, const char* name) {
  if (PySequence_Check(integers) == 0) {
    values_[size_++] = Int64Of(integers, name);
    return;
  }
  const Py_ssize_t size = PySequence_Size(integers);
  if (size < 0) throw PythonError();
  if (size > std::ssize(values_)) ThrowTooLong(size, name);
  // An item's __index__ could change a list, so each item is fetched anew, and owned.
  for (Py_ssize_t i = 0; i < size; ++i) {
    values_[size_++] = Int64Of(Own(PySequence_GetItem(integers, i)).get(), name);
  }
}

DType DTypeOf(PyObject* dtype) {
  // A program mostly passes one object again and again. The reference keeps its address unique.
  static PyObject* latest = nullptr;
  static DType latest_value;
  if (dtype == latest) return latest_value;
  const DType value = LookUpDType(dtype);
  latest_value = value;
  Py_XSETREF(latest, Py_NewRef(dtype));
  return value;
}

std::optional<Order> OrderOf(PyObject* order) {
  if (!Given(order)) return std::nullopt;
  if (!PyUnicode_Check(order)) ThrowTypeError("order must be 'c', 'f' or None, not %R", order);
  return ParseOrder(TextOf(order));
}

bool FlagOf(PyObject* flag) {
  if (flag == nullptr) return false;
  const int truth = PyObject_IsTrue(flag);
  if (truth < 0) throw PythonError();
  return truth != 0;
}

}  // namespace shapecache::python
