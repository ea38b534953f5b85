#include "core/shape/refuse.h"

#include "core/text/printable.h"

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

std::ostream& operator<<(std::ostream& out, Quoted quoted) {
  constexpr size_t kMaxShown = 60;
  return out << '"' << text::PrintableAscii(quoted.text.substr(0, kMaxShown))
             << (quoted.text.size() > kMaxShown ? "\"..." : "\"");
}

}  // namespace shapecache::internal
