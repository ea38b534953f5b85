#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/pool/range.h"

namespace shapecache::internal {

// The windows, or ranges of the heap, that sweeps are emptying at the moment. No request allocates
// in a reserved window, and no other sweep chooses it.
//
// Not thread-safe.
class Reservations {
 public:
  void Add(Range window) { windows_.push_back(window); }
  void Remove(Range window) noexcept { std::erase(windows_, window); }

  [[nodiscard]] bool empty() const noexcept { return windows_.empty(); }

  // Returns the first result of `find` that overlaps no reserved window, or nothing. It calls
  // `find(within)`, and then again on what lies beyond each window that was in the way. `find` must
  // search from the end that `prefer` names.
  template <typename Find>
  [[nodiscard]] std::optional<Range> FindOutside(Range within, Prefer prefer, Find find) const {
    while (const std::optional<Range> found = find(within)) {
      const auto reserved =
          std::ranges::find_if(windows_, [&](Range window) { return window.Overlaps(*found); });
      if (reserved == windows_.end()) return found;
      within = RangeBeyond(*reserved, within, prefer);
    }
    return std::nullopt;
  }

 private:
  std::vector<Range> windows_;
};

}  // namespace shapecache::internal
