#pragma once

#include "client/cli/exit_code.h"

namespace shapecache::cli {

// Parses the arguments and runs the command that they name. Wrong usage throws
// Error(kInvalidArgument).
ExitCode RunCommandLine(int argc, const char* const* argv);

}  // namespace shapecache::cli
