#pragma once

#include "server/config.h"

namespace shapecache::server {

enum class StopCause { kSignal, kLostFile };

// Serves until SIGTERM or SIGINT arrives, or until one of its files in the runtime directory is
// removed or replaced, and returns which it was. Throws Error if it cannot start. Either way it
// removes the files that it made there. Call it once, while the process has only one thread.
[[nodiscard]] StopCause RunDaemon(Config config);

}  // namespace shapecache::server
