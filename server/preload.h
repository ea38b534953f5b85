#pragma once

#include <string>

#include "core/pool/pool.h"

namespace shapecache::server {

// Adds the entries that a key file lists to `pool`, and logs the lines that it has to skip. Returns
// false if a stop signal interrupted it. Throws Error(kInvalidArgument) if the file cannot be
// opened.
[[nodiscard]] bool Preload(const std::string& path, internal::Pool& pool);

}  // namespace shapecache::server
