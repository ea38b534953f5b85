// Lets a call wait for the daemon without blocking other Python threads or signal handlers.
#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "client/python/native/cpython.h"
#include "client/python/native/warnings.h"

namespace shapecache::python {

// Call these two in pairs. Free-threaded Python needs them too, so that its garbage collector can
// stop the world while this thread waits.
void ReleaseGil();
void TakeGil();

// Runs `body` with the GIL released, and then logs the library's warnings. `body` must not touch
// any Python object. Callers must not have an Owned in scope: if CPython ends the thread here at
// interpreter exit, unwinding would release that reference without the GIL.
template <typename Body>
std::invoke_result_t<Body> WithoutGil(const Body& body) {
  std::optional<std::invoke_result_t<Body>> result;
  std::exception_ptr failure;
  ReleaseGil();
  try {
    result.emplace(body());
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  TakeGil();
  if (PyErr_Occurred() == nullptr) LogWarnings();
  if (!result) std::rethrow_exception(failure);
  return std::move(*result);
}

// Runs the Python handlers of pending signals, and throws PythonError if one raises. Call it only
// from the body of WithoutGil.
void RunSignalHandlers();

}  // namespace shapecache::python
