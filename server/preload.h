#pragma once

#include <string>

#include "core/pool/pool.h"

namespace shapecache::server {

// Interns the requests of a key file, and logs the lines that it has to skip. Returns false if a
// stop signal came first. Throws Error(kInvalidArgument) if the file cannot be opened.
[[nodiscard]] bool Preload(const std::string& path, internal::Pool& pool);

}  // namespace shapecache::server
