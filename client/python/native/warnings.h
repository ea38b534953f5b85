// The library's warnings, on their way to the logger "shapecache".
#pragma once

namespace shapecache::python {

// From now on, the thread that has a warning keeps it for LogWarnings. It has no GIL at that time.
void CollectWarnings();

// Logs this thread's warnings. Throws PythonError if logging raises.
void LogWarnings();

}  // namespace shapecache::python
