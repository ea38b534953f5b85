// Orders, flags and shapes as text.
#include <ostream>

#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "shapecache/shape.h"

namespace shapecache {

using internal::Concat;
using internal::List;

namespace {

std::string FlagName(int bit) {
  constexpr int kFirstCopyOffset = 27;
  constexpr int kLastCopyOffset = 37;
  if (bit >= kFirstCopyOffset && bit <= kLastCopyOffset) {
    return Concat("COPY_OFFSET_INPUT_", bit - kFirstCopyOffset);
  }
  struct Flag {
    int bit;
    const char* name;
  };
  constexpr auto kFlags = std::to_array<Flag>({{1, "SPARSE"},
                                               {2, "COMPRESSED"},
                                               {3, "EMPTY"},
                                               {4, "RAGGED"},
                                               {5, "CSR"},
                                               {6, "CSC"},
                                               {7, "COO"},
                                               {9, "COMPLEX"},
                                               {10, "QUANTIZED"},
                                               {21, "EXTRAS"},
                                               {25, "VIEW"},
                                               {26, "NEEDS_COPY"}});
  for (const Flag& flag : kFlags) {
    if (flag.bit == bit) return flag.name;
  }
  return Concat("BIT_", bit);
}

}  // namespace

std::string internal::FlagNames(int64_t extras) {
  std::string names;
  for (int bit = 0; bit < 64; ++bit) {
    if (((extras & ~kDTypeMask) >> bit & 1) == 0) continue;
    if (!names.empty()) names += '|';
    names += FlagName(bit);
  }
  return names;
}

Order ParseOrder(std::string_view name) {
  if (name == "c" || name == "C" || name == "99" || name == "-99") return Order::kC;
  if (name == "f" || name == "F" || name == "102" || name == "-102") return Order::kF;
  internal::Refuse("order ", internal::Quoted{name}, " is unknown: use c or f");
}

std::string Shape::ToString() const {
  const std::string names = internal::FlagNames(extras());
  return Concat(dtype(), List{extents()}, " strides=", List{strides()}, " order=", order(),
                " ews=", ews(), names.empty() ? "" : " flags=", names);
}

std::ostream& operator<<(std::ostream& out, Order order) { return out << static_cast<char>(order); }

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.ToString(); }

}  // namespace shapecache
