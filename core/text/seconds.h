#pragma once

#include <chrono>
#include <string_view>

namespace shapecache::text {

// Reads a number of seconds, with or without an "s", such as "30" or "0.5s". Throws
// Error(kInvalidArgument) unless it is between `least` seconds and one day.
std::chrono::milliseconds ParseSeconds(std::string_view text, double least);

}  // namespace shapecache::text
