#pragma once

#include <string>

#include "client/lib/process_lock.h"

namespace shapecache::internal {

// Gives one line to the program's WarningHandler, or else to standard error. Control characters, as
// a path may have, are escaped.
void Warn(const std::string& message) SC_EXCLUDES(process_mutex);

}  // namespace shapecache::internal
