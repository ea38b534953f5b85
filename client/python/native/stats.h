// Converts statistics to dicts, with the keys of the TypedDicts in _stats.py.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "client/python/native/cpython.h"
#include "core/stats/fields.h"

namespace shapecache::python {

// Takes a struct of shapecache/stats.h, or one of its fields.
template <typename Value>
Owned StatsToPython(const Value& stats) {
  if constexpr (std::same_as<Value, bool>) {
    return Own(PyBool_FromLong(stats));
  } else if constexpr (std::integral<Value>) {
    return Own(PyLong_FromUnsignedLongLong(stats));
  } else {
    Owned dict = Own(PyDict_New());
    internal::ForEachField(stats, [&](std::string_view name, const auto& field) {
      const Owned value = StatsToPython(field);
      if (PyDict_SetItemString(dict.get(), std::string(name).c_str(), value.get()) < 0) {
        throw PythonError();
      }
    });
    return dict;
  }
}

}  // namespace shapecache::python
