#pragma once

#include <optional>

#include "server/config.h"

namespace shapecache::server {

// Parses the command line. A flag that is absent, such as --some-flag, is read from the variable
// SHAPECACHE_SOME_FLAG. Returns nullopt if it has printed the help, the version or the output of
// --generate, and the program should exit. Throws Error(kInvalidArgument) with the flag and the
// cause.
std::optional<Config> ParseFlags(int argc, const char* const* argv);

}  // namespace shapecache::server
