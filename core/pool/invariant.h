#pragma once

#include <stdexcept>

namespace shapecache::internal {

// For the Check functions, which tests call.
inline void Require(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(invariant);
}

}  // namespace shapecache::internal
