// Converts Python arguments to C++ values. For tuples or lists of ints, nothing here allocates.
//
// An argument of the wrong type raises TypeError; a wrong value throws Error(kInvalidArgument).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "client/python/native/cpython.h"
#include "shapecache.h"
#include "shapecache/shape.h"

namespace shapecache::python {

// A call in the METH_FASTCALL | METH_KEYWORDS convention.
struct Call {
  PyObject* const* args;
  Py_ssize_t positional_count;
  PyObject* keywords;  // A tuple of the names of the remaining `args`, or null.
};

// Stores each keyword argument of `call` in `values`, at the index of its name in `names`. Raises
// TypeError if it is unknown or repeated.
void BindKeywords(const char* function, const Call& call, std::span<PyObject* const> names,
                  std::span<PyObject*> values);

// A function's N parameters, of which the first `max_positional` may be passed by position.
template <size_t N>
class Signature {
 public:
  Signature(const char* function, Py_ssize_t max_positional, std::array<const char*, N> names)
      : function_(function), max_positional_(max_positional) {
    for (size_t i = 0; i < N; ++i) names_[i] = Checked(PyUnicode_InternFromString(names[i]));
  }

  // Returns the arguments as borrowed references, in the order of the names. An argument that was
  // not passed is null.
  std::array<PyObject*, N> Bind(const Call& call) const {
    if (call.positional_count > max_positional_) {
      ThrowTypeError("%s() takes at most %zd positional arguments (%zd given)", function_,
                     max_positional_, call.positional_count);
    }
    std::array<PyObject*, N> values;
    for (Py_ssize_t i = 0; i < std::ssize(values); ++i) {
      values[i] = i < call.positional_count ? call.args[i] : nullptr;
    }
    if (call.keywords != nullptr) BindKeywords(function_, call, names_, values);
    return values;
  }

 private:
  const char* function_;
  Py_ssize_t max_positional_;
  std::array<PyObject*, N> names_;
};

// Converts a Python integer. `name` is the argument's name, for error messages.
int64_t Int64Of(PyObject* item, const char* name);

// A copy of one integer, or of a sequence of at most SHAPECACHE_MAX_WORDS integers.
class IntList {
 public:
  explicit IntList(int64_t integer) : size_(1) { values_[0] = integer; }
  // `name` is the argument's name, for error messages.
  IntList(PyObject* integers, const char* name);

  [[nodiscard]] std::span<int64_t> values() { return {values_.data(), size_}; }

 private:
  bool TryCopySmallInts(PyObject* integers);
  void CopyAny(PyObject* integers, const char* name);

  size_t size_ = 0;
  std::array<int64_t, SHAPECACHE_MAX_WORDS> values_;  // Not initialised beyond `size_`.
};

// These two accept null for an argument that was not passed, and then return nullopt or false.
std::optional<Order> OrderOf(PyObject* order);
bool FlagOf(PyObject* flag);

}  // namespace shapecache::python
