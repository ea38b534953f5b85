#include "core/shape/refuse.h"

#include <iomanip>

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
  const unsigned value = static_cast<unsigned char>(byte);
  return Concat("\\x", std::hex, std::setfill('0'), std::setw(2), value);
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
