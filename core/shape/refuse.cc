#include "core/shape/refuse.h"

#include <array>
#include <cstdio>

namespace shapecache::internal {

std::ostream& operator<<(std::ostream& out, List list) {
  out << '[';
  const char* separator = "";
  for (const int64_t value : list.values) {
    out << separator << value;
    separator = ", ";
  }
  return out << ']';
}

std::string EscapeByte(char byte) {
  std::array<char, sizeof "\\xff"> text{};
  std::snprintf(text.data(), text.size(), "\\x%02x", static_cast<unsigned char>(byte));
  return text.data();
}

std::ostream& operator<<(std::ostream& out, Quoted quoted) {
  constexpr size_t kMaxShown = 60;
  out << '"';
  for (const char c : quoted.text.substr(0, kMaxShown)) {
    if (c >= ' ' && c <= '~') {
      out << c;
    } else {
      out << EscapeByte(c);
    }
  }
  return out << (quoted.text.size() > kMaxShown ? "\"..." : "\"");
}

}  // namespace shapecache::internal
