#include "client/python/native/waiting.h"

namespace shapecache::python {
namespace {

// The state that this thread gave up with the GIL. PyGILState_Ensure could not find it again in a
// subinterpreter.
constinit thread_local PyThreadState* released_state = nullptr;

}  // namespace

void ReleaseGil() { released_state = PyEval_SaveThread(); }

void TakeGil() { PyEval_RestoreThread(released_state); }

void RunSignalHandlers() {
  TakeGil();
  const bool raised = PyErr_CheckSignals() < 0;
  ReleaseGil();
  if (raised) throw PythonError();
}

}  // namespace shapecache::python
