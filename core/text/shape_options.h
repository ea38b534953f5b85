#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "shapecache/shape.h"

namespace shapecache::text {

// What a user may state about a shape beside its extents or words, in flags or in JSON fields.
struct ShapeOptions {
  std::optional<DType> dtype;
  std::optional<std::vector<int64_t>> strides;
  std::optional<Order> order;

  // Returns the name of an option that disagrees with `shape`, if there is one.
  [[nodiscard]] std::optional<std::string_view> FindContradiction(const Shape& shape) const {
    if (dtype && *dtype != shape.dtype()) return "dtype";
    if (order && *order != shape.order()) return "order";
    if (strides && !std::ranges::equal(*strides, shape.strides())) return "strides";
    return std::nullopt;
  }
};

}  // namespace shapecache::text
