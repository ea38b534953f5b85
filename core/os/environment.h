#pragma once

#include <cstdlib>
#include <string>

namespace shapecache::internal {

// The variable's value; empty if it is unset, or if this is a set-user-ID program.
inline std::string Environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace shapecache::internal
