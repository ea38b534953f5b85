#include "core/arena/table_family.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace shapecache::internal {

TableFamily::TableFamily(const TadPlan& plan) noexcept : plan_(plan) {
  int64_t* out = words_.data();
  for (const OuterAxis& axis : plan.outer) {
    *out++ = axis.extent;
    *out++ = axis.stride;
  }
}

int64_t TableFamily::Clamp(int64_t wanted, size_t max_headroom_bytes) const noexcept {
  if (wanted <= needed()) return needed();
  const int64_t allowed = needed() + static_cast<int64_t>(max_headroom_bytes / 8);
  const int64_t rows = std::min({wanted, allowed, kMaxTadCount}) / row();
  // The pack's own offsets are known to fit int64, but those of further rows are not.
  __int128_t reach = 0;
  for (const OuterAxis& axis : plan_.outer) {
    const int64_t extent = &axis == &plan_.outer.front() ? rows : axis.extent;
    reach += __int128_t{extent - 1} * std::abs(axis.stride);
  }
  return reach > std::numeric_limits<int64_t>::max() ? needed() : std::max(needed(), rows * row());
}

void TableFamily::Fill(std::span<int64_t> table, std::atomic<uint64_t>* progress) const noexcept {
  if (table.empty()) return;
  std::array<OuterAxis, kMaxRank> outer;
  std::ranges::copy(plan_.outer, outer.begin());
  outer.front().extent = std::ssize(table) / row();
  FillOffsets({outer.data(), plan_.outer.size()}, table, progress);
}

}  // namespace shapecache::internal
