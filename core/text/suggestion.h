#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shapecache::text {

// Returns "; did you mean NAME?" if `typed` is one or two edits away from one of `names`, or is a
// prefix of one. Otherwise it returns "". Text of two or three characters must be within one edit,
// and shorter text gets no suggestion.
std::string Suggestion(std::string_view typed, const std::vector<std::string>& names);

}  // namespace shapecache::text
