#include "core/shape/layout.h"

#include "core/shape/dtype_table.h"

namespace shapecache::internal {

void Encode(const Layout& layout, std::span<int64_t> words) noexcept {
  const size_t rank = layout.rank();
  const bool empty = layout.empty();
  words[0] = static_cast<int64_t>(rank);
  if (rank == 0) {
    words[1] = 0;
    words[2] = 1;
  }
  for (size_t axis = 0; axis < rank; ++axis) {
    words[1 + axis] = layout.extents[axis];
    words[1 + rank + axis] = empty ? 0 : layout.strides[axis];
  }
  const std::span<int64_t, 3> tail = words.last<3>();
  tail[0] = layout.extras | (empty ? flags::kEmpty : 0);
  tail[1] = Ews(layout);
  tail[2] = static_cast<int64_t>(rank == 0 ? Order::kC : layout.order);
}

int64_t Ews(const Layout& layout) noexcept {
  if (layout.empty()) return 1;
  int64_t ews = 1;
  int64_t inner_extent = 0;  // 0 until an axis longer than 1 has been seen.
  int64_t inner_stride = 0;
  for (size_t step = 0; step < layout.rank(); ++step) {
    const size_t axis = AxisFromInside(step, layout.rank(), layout.order);
    if (layout.extents[axis] == 1) continue;
    if (inner_extent == 0) {
      ews = layout.strides[axis];
    } else if (!AxesAreContiguous(layout.strides[axis], inner_extent, inner_stride)) {
      return 0;
    }
    inner_extent = layout.extents[axis];
    inner_stride = layout.strides[axis];
  }
  return std::max<int64_t>(ews, 0);
}

Order BestOrder(Layout layout) noexcept {
  const Order given = layout.order;
  if (Ews(layout) > 0) return given;
  layout.order = given == Order::kC ? Order::kF : Order::kC;
  return Ews(layout) > 0 ? layout.order : given;
}

Words DenseStrides(Words extents, Order order, PerAxis& storage) noexcept {
  int64_t stride = 1;
  for (size_t step = 0; step < extents.size(); ++step) {
    const size_t axis = AxisFromInside(step, extents.size(), order);
    storage[axis] = stride;
    stride *= extents[axis];
  }
  return {storage.data(), extents.size()};
}

Layout PartOf(const Layout& whole, Words extents, Words strides) noexcept {
  const int64_t extras = (whole.extras & kDTypeMask) | (whole.empty() ? flags::kEmpty : 0);
  Layout part{extents, strides, extras, whole.order};
  part.order = BestOrder(part);
  return part;
}

}  // namespace shapecache::internal
