#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/pool/range.h"

namespace shapecache::internal {

// The windows that sweeps are emptying. Nothing is allocated in one, and no other sweep chooses it.
//
// Not thread-safe.
class Reservations {
 public:
  void Add(Range window) { windows_.push_back(window); }
  void Remove(Range window) noexcept { std::erase(windows_, window); }

  [[nodiscard]] bool empty() const noexcept { return windows_.empty(); }

  // Calls `find` with ever less of `within`, until it returns nothing, or a range that is not
  // reserved. `find` must prefer the same end.
  template <typename Find>
  [[nodiscard]] std::optional<Range> FindOutside(Range within, Prefer prefer, Find find) const {
    while (const std::optional<Range> found = find(within)) {
      const auto reserved =
          std::ranges::find_if(windows_, [&](Range window) { return window.Overlaps(*found); });
      if (reserved == windows_.end()) return found;
      within = Past(*reserved, within, prefer);
    }
    return std::nullopt;
  }

 private:
  std::vector<Range> windows_;
};

}  // namespace shapecache::internal
