#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shapecache::text {

// "; did you mean NAME?" if `typed` is a slip or two away from one of `names`, or begins one.
// Otherwise nothing.
std::string Suggestion(std::string_view typed, const std::vector<std::string>& names);

}  // namespace shapecache::text
