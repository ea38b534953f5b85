#pragma once

#include <cstdint>

namespace shapecache::internal {

// The range of --memory-limit. A Link has too few bits to address a larger arena.
inline constexpr uint64_t kMinMemoryLimit = uint64_t{256} << 10;
inline constexpr uint64_t kMaxMemoryLimit = uint64_t{16} << 30;

}  // namespace shapecache::internal
