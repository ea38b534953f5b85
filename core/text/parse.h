// Lists of integers as people type them. Bad text throws Error(kInvalidArgument), with a message
// that is safe to print. For dtypes and orders, see ParseDType and ParseOrder.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shapecache::text {

// The integers of a list, up to the first error in it.
struct ParsedList {
  std::vector<int64_t> values;
  std::string fault;  // Describes that error. It is empty if there is none.

  [[nodiscard]] bool ok() const noexcept { return fault.empty(); }
};

enum class ListItems {
  kIntegers,
  kWords,  // The words of a shapeInfo. The last one, the order, may be written as c or f.
};

// Reads "2x3x4", "2,3,4", "2 3 4", "[2, 3, 4]", "(5,)", "[]", "-1" or "torch.Size([2, 3])". It
// reports bad text in `fault`, and does not throw. Leading zeros and mixed separators are errors,
// because they suggest a thousands separator, as in "1,000" and "1,024x3".
ParsedList TryParseList(std::string_view text, ListItems items);

// Like TryParseList, but throws Error(kInvalidArgument) for bad text.
std::vector<int64_t> ParseList(std::string_view text, ListItems items);

// Reads a list of extents, strides or dims.
inline std::vector<int64_t> ParseIntegers(std::string_view text) {
  return ParseList(text, ListItems::kIntegers);
}

}  // namespace shapecache::text
