#include "core/text/byte_size.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <optional>

#include "core/shape/refuse.h"
#include "core/text/ascii.h"

namespace shapecache::text {
namespace {

using internal::Concat;
using internal::Quoted;
using internal::Refuse;

constexpr std::string_view kPrefixes = "KMGTPE";

std::optional<uint64_t> UnitBytes(std::string_view text) {
  std::string unit(text);
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
  if (unit.empty() || unit == "B") return 1;
  const size_t prefix = kPrefixes.find(unit[0]);
  const std::string rest = unit.substr(1);
  if (prefix == std::string_view::npos) return std::nullopt;
  if (!rest.empty() && rest != "I" && rest != "IB" && rest != "B") return std::nullopt;
  uint64_t bytes = 1;
  for (size_t power = 0; power <= prefix; ++power) bytes *= rest == "B" ? 1000 : 1024;
  return bytes;
}

}  // namespace

uint64_t ParseByteSize(std::string_view text) {
  const std::string_view trimmed = Trim(text);
  const std::string_view number = trimmed.substr(0, trimmed.find_first_not_of("0123456789."));
  const std::optional<uint64_t> unit = UnitBytes(Trim(trimmed.substr(number.size())));
  const auto points = std::ranges::count(number, '.');
  if (!unit || points > (*unit == 1 ? 0 : 1) || std::ssize(number) == points) {
    Refuse("cannot read ", Quoted{text}, " as a size: write it like 4096, 512MiB, 512m or 1.5GB");
  }
  // In integers, since a double would make 4.35GB a byte short. 20 digits times a unit fit.
  constexpr int64_t kMaxDigits = 20;
  __uint128_t bytes = 0;
  __uint128_t divisor = 1;
  for (size_t i = 0; i < number.size(); ++i) {
    if (number[i] != '.') bytes = bytes * 10 + static_cast<unsigned>(number[i] - '0');
    if (i > number.find('.')) divisor *= 10;
    if (i >= kMaxDigits) Refuse("size ", Quoted{text}, " has too many digits");
  }
  bytes = bytes * *unit / divisor;
  if (bytes > std::numeric_limits<uint64_t>::max()) {
    Refuse("size ", Quoted{text}, " does not fit 64 bits");
  }
  return static_cast<uint64_t>(bytes);
}

std::string FormatByteSize(uint64_t bytes) {
  if (bytes < 1024) return Concat(bytes, " B");
  __uint128_t unit = 1024;
  for (size_t prefix = 0;; ++prefix, unit *= 1024) {
    const auto tenths = static_cast<uint64_t>((__uint128_t{bytes} * 10 + unit / 2) / unit);
    if (tenths >= 10240) continue;
    return Concat(tenths / 10, tenths % 10 == 0 ? "" : Concat('.', tenths % 10), ' ',
                  kPrefixes[prefix], "iB");
  }
}

}  // namespace shapecache::text
