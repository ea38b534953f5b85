// Sizes in bytes, as people write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shapecache::text {

// Reads "4096", "512MiB", "512Mi", "512m" (binary, as for Docker and the JVM) or "1.5 GB"
// (decimal), in any letter case, rounding down. Throws Error(kInvalidArgument) for anything else.
uint64_t ParseByteSize(std::string_view text);

// Returns text such as "12 B", "1.5 KiB" or "256 MiB". It uses binary units, and shows one decimal
// unless that is 0.
std::string FormatByteSize(uint64_t bytes);

}  // namespace shapecache::text
