#include "core/text/suggestion.h"

#include <algorithm>
#include <cstddef>

namespace shapecache::text {
namespace {

constexpr size_t kMostSlips = 2;

// Whether `slips` insertions, deletions, changes or swaps of neighbours turn `a` into `b`.
bool IsWithin(std::string_view a, std::string_view b, size_t slips) {
  const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(same);
  b.remove_prefix(same);
  if (a.empty() || b.empty()) return a.size() + b.size() <= slips;
  if (slips == 0) return false;
  const bool swapped = a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return IsWithin(a.substr(1), b, slips - 1) || IsWithin(a, b.substr(1), slips - 1) ||
         IsWithin(a.substr(1), b.substr(1), slips - 1) ||
         (swapped && IsWithin(a.substr(2), b.substr(2), slips - 1));
}

}  // namespace

std::string Suggestion(std::string_view typed, const std::vector<std::string>& names) {
  // Two slips would turn a short word into almost any other.
  for (size_t slips = 1; slips <= std::min(kMostSlips, typed.size() / 2); ++slips) {
    for (const std::string& name : names) {
      if (IsWithin(typed, name, slips) || (slips == kMostSlips && name.starts_with(typed))) {
        return "; did you mean " + name + "?";
      }
    }
  }
  return "";
}

}  // namespace shapecache::text
