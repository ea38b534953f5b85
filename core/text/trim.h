#pragma once

#include <algorithm>
#include <string_view>

namespace shapecache::text {

// Without the ASCII white space at both ends.
constexpr std::string_view Trim(std::string_view text) noexcept {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace shapecache::text
