#pragma once

#include <string>
#include <string_view>

namespace shapecache::text {

// Joins a range of strings, with `separator` between them. None of the strings may be empty.
template <typename Parts>
std::string Join(const Parts& parts, std::string_view separator) {
  std::string all;
  for (const std::string& part : parts) all.append(all.empty() ? "" : separator).append(part);
  return all;
}

}  // namespace shapecache::text
