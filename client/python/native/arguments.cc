#include "client/python/native/arguments.h"

#include <algorithm>
#include <cstdlib>
#include <string>

namespace shapecache::python {
namespace {

#ifdef Py_GIL_DISABLED
constexpr bool kGilGuardsLists = false;
#else
constexpr bool kGilGuardsLists = true;
#endif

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

[[noreturn]] void ThrowTooLong(Py_ssize_t size, const char* name) {
  throw Error(ErrorCode::kInvalidArgument, std::string(name) + " has " + std::to_string(size) +
                                               " values: a shape has at most " +
                                               std::to_string(SHAPECACHE_MAX_RANK) + " axes and " +
                                               std::to_string(SHAPECACHE_MAX_WORDS) + " words");
}

}  // namespace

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
  // This borrows the items, so no other thread may be able to change them meanwhile.
  if (!PyTuple_Check(integers) && !(kGilGuardsLists && PyList_Check(integers))) return false;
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
  // An item's __index__ or another thread could change a list, so each item is fetched anew.
  for (Py_ssize_t i = 0; i < size; ++i) {
    values_[size_++] = Int64Of(Own(PySequence_GetItem(integers, i)).get(), name);
  }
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
