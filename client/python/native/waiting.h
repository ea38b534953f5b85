// Waiting for the daemon without stopping other threads or signal handlers.
#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "client/python/native/cpython.h"
#include "client/python/native/warnings.h"

namespace shapecache::python {

// Call these two in pairs. Where Python has no GIL, they let its garbage collector stop the world.
void ReleaseGil();
void TakeGil();

// Lets other threads run during `body`, which must touch no Python object. Callers must hold no
// Owned, since a thread that is ended here would release it without the GIL.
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
