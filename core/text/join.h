#pragma once

#include <string>
#include <string_view>

namespace shapecache::text {

// `parts` is a range of strings, none of which is empty.
template <typename Parts>
std::string Join(const Parts& parts, std::string_view separator) {
  std::string all;
  for (const std::string& part : parts) all.append(all.empty() ? "" : separator).append(part);
  return all;
}

}  // namespace shapecache::text
