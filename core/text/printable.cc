#include "core/text/printable.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cwchar>
#include <locale>
#include <utility>

namespace shapecache::text {
namespace {

// Controls, line separators, direction marks and surrogates.
constexpr auto kUnsafeRanges = std::to_array<std::pair<char32_t, char32_t>>({{0x00, 0x1f},
                                                                             {0x7f, 0x9f},
                                                                             {0x61c, 0x61c},
                                                                             {0x200e, 0x200f},
                                                                             {0x2028, 0x202e},
                                                                             {0x2066, 0x2069},
                                                                             {0xd800, 0xdfff}});

// The length of the character that starts `text`, or 0 if it is invalid or unsafe.
size_t SafeLength(std::string_view text) {
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const auto* begin = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* end = begin;
  char32_t code = 0;
  char32_t* written = nullptr;
  std::mbstate_t state{};
  std::use_facet<Utf8>(std::locale::classic())
      .in(state, begin, begin + text.size(), end, &code, &code + 1, written);
  const bool unsafe = std::ranges::any_of(
      kUnsafeRanges, [&](auto range) { return code >= range.first && code <= range.second; });
  return unsafe ? 0 : static_cast<size_t>(end - begin);
}

std::string Escape(std::string_view text, size_t longest_character) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = SafeLength(text.substr(0, longest_character));
    std::array<char, sizeof "\\xff"> escaped{};
    if (length == 0) {
      std::snprintf(escaped.data(), escaped.size(), "\\x%02x", static_cast<unsigned char>(text[0]));
    }
    safe += length > 0 ? text.substr(0, length) : escaped.data();
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

}  // namespace

std::string Printable(std::string_view text) { return Escape(text, /*longest_character=*/4); }

std::string PrintableAscii(std::string_view text) { return Escape(text, /*longest_character=*/1); }

}  // namespace shapecache::text
