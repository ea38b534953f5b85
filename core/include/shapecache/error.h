#pragma once

#include <stdexcept>
#include <string>

#include "shapecache/export.h"

namespace shapecache {

// The values are those of the C API, and never change.
enum class ErrorCode {
  kInvalidArgument = 1,   // The request is invalid, whatever the state of the daemon.
  kUnavailable = 2,       // No daemon answered in time.
  kExhausted = 3,         // Eviction cannot make room in the pool, or a cap is reached.
  kIncompatible = 4,      // The library and the daemon share no protocol version.
  kPermissionDenied = 5,  // This user may not use the daemon, or this call.
};

// The exception that shapecache calls throw. Its message names the cause.
class SHAPECACHE_EXPORT Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace shapecache
