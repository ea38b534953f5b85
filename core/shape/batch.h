// How every binding reports the bad item of a batch.
#pragma once

#include <ranges>
#include <vector>

#include "core/shape/refuse.h"

namespace shapecache::internal {

// Returns `convert(item)` for each item. If that throws an Error, the item's index is added to it.
template <std::ranges::sized_range Items, typename Convert>
auto ConvertBatch(const Items& items, const Convert& convert) {
  std::vector<decltype(convert(*items.begin()))> converted;
  converted.reserve(items.size());
  try {
    for (const auto& item : items) converted.push_back(convert(item));
  } catch (const Error& error) {
    throw Error(error.code(), Concat("item ", converted.size(), " of the batch: ", error.what()));
  }
  return converted;
}

}  // namespace shapecache::internal
