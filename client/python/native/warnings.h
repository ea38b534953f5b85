// Passes the library's warnings to the Python logger "shapecache".
#pragma once

namespace shapecache::python {

// Installs a warning handler that saves each warning in its thread for LogWarnings. The handler
// cannot log it at once, because it runs without the GIL.
void CollectWarnings();

// Logs this thread's warnings. Throws PythonError if logging raises.
void LogWarnings();

}  // namespace shapecache::python
