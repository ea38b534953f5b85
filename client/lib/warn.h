#pragma once

#include <string>

#include "client/lib/process_lock.h"

namespace shapecache::internal {

// Passes one line to the program's WarningHandler, or else writes it to standard error. It escapes
// control characters, which a path in the message may contain.
void Warn(const std::string& message) SC_EXCLUDES(process_mutex);

}  // namespace shapecache::internal
