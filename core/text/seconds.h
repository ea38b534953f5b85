#pragma once

#include <chrono>
#include <string_view>

namespace shapecache::text {

// A number of seconds, with or without an "s": "30", "0.5s". Throws Error(kInvalidArgument) unless
// it is from `least` to a day.
std::chrono::milliseconds ParseSeconds(std::string_view text, double least);

}  // namespace shapecache::text
