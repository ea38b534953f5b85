// How bad input is reported.
#pragma once

#include <cstdint>
#include <locale>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include "shapecache/error.h"

namespace shapecache::internal {

// Streams the parts into one string, whatever the program's locale is.
template <typename... Parts>
std::string Concat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

// Throws Error(kInvalidArgument), whose message is the parts joined by Concat. It is never inlined,
// so that a check costs its caller only a branch.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Refuse(Parts... parts) {
  throw Error(ErrorCode::kInvalidArgument, Concat(parts...));
}

// Streams as "[2, 3]".
struct List {
  std::span<const int64_t> values;
};
std::ostream& operator<<(std::ostream& out, List list);

// Streams the first 60 bytes of a user's text in quotes, escaped by text::PrintableAscii.
struct Quoted {
  std::string_view text;
};
std::ostream& operator<<(std::ostream& out, Quoted quoted);

}  // namespace shapecache::internal
