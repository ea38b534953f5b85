#include "client/python/native/warnings.h"

#include <string>
#include <utility>
#include <vector>

#include "client/python/native/cpython.h"
#include "shapecache/client.h"

namespace shapecache::python {
namespace {

thread_local std::vector<std::string> pending;

}  // namespace

void CollectWarnings() {
  SetWarningHandler([](const char* message, void* /*context*/) { pending.emplace_back(message); });
}

void LogWarnings() {
  for (const std::string& message : std::exchange(pending, {})) {
    // No Owned here, since Python code may give up the GIL. See cpython.h.
    PyObject* const module = Checked(PyImport_ImportModule("shapecache._warnings"));
    PyObject* const result = PyObject_CallMethod(module, "log", "y", message.c_str());
    Py_DECREF(module);
    Own(result);
  }
}

}  // namespace shapecache::python
