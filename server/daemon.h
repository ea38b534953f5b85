#pragma once

#include "server/config.h"

namespace shapecache::server {

// Serves until SIGTERM or SIGINT. Throws Error if it cannot start. Either way it removes the files
// that it made. Call it once, from the process's only thread.
void RunDaemon(Config config);

}  // namespace shapecache::server
