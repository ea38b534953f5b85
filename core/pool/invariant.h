#pragma once

#include <stdexcept>

namespace shapecache::internal {

// Throws std::logic_error, with `invariant` as its message, unless `holds` is true. The pool's
// Check functions use it, and tests call those.
inline void Require(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(invariant);
}

}  // namespace shapecache::internal
