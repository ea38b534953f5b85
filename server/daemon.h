#pragma once

#include "server/config.h"

namespace shapecache::server {

enum class StopCause { kSignal, kLostFile };

// Serves until SIGTERM or SIGINT, or until a file of its runtime directory is lost. Throws Error if
// it cannot start. Either way it removes the files that it made. Call it once, from the process's
// only thread.
[[nodiscard]] StopCause RunDaemon(Config config);

}  // namespace shapecache::server
