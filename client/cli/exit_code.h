#pragma once

#include "shapecache/error.h"

namespace shapecache::cli {

// Scripts rely on these values.
enum class ExitCode {
  kOk = 0,
  kNo = 1,        // The answer is "no", a replay failed, or `doctor` found a fault.
  kBadInput = 2,  // Also a file that cannot be read, or output that cannot be written.
  kNoDaemon = 3,  // No daemon answered, or it refused this user.
  kPoolFull = 4,  // Also a host that has no room for a resize.
  // Only `run` uses these, and otherwise exits as its command does. They have the same meanings in
  // env(1) and in shells.
  kCannotPrepareCommand = 125,
  kCommandNotExecutable = 126,
  kCommandNotFound = 127,
};

constexpr ExitCode ExitCodeOf(ErrorCode code) {
  if (code == ErrorCode::kInvalidArgument) return ExitCode::kBadInput;
  return code == ErrorCode::kExhausted ? ExitCode::kPoolFull : ExitCode::kNoDaemon;
}

}  // namespace shapecache::cli
