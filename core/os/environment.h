#pragma once

#include <cstdlib>
#include <string>

namespace shapecache::internal {

// Returns the variable's value, or "" if it is unset or if this is a set-user-ID program.
inline std::string Environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

// Whether the variable is set to anything but "", "0" or "false".
inline bool EnvironmentSwitch(const char* name) {
  const std::string value = Environment(name);
  return !value.empty() && value != "0" && value != "false";
}

}  // namespace shapecache::internal
