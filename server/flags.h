#pragma once

#include <optional>

#include "server/config.h"

namespace shapecache::server {

// Reads the flags, and a SHAPECACHE_ variable for each one that is absent. Returns nothing if it
// has printed the help or the version. Throws Error(kInvalidArgument) with the flag and the cause.
std::optional<Config> ParseFlags(int argc, const char* const* argv);

}  // namespace shapecache::server
