// Reshape without copy, by NumPy's rule.
#include <algorithm>

#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "shapecache/shape.h"

namespace shapecache {
namespace {

using internal::AxisFromInside;
using internal::Layout;
using internal::List;
using internal::PerAxis;
using internal::Refuse;
using internal::Words;

// libnd4j's reshape takes the order word negated.
Order ResolveOrder(Order order) {
  for (const Order known : {Order::kC, Order::kF}) {
    if (static_cast<int>(order) == -static_cast<int>(known)) return known;
  }
  internal::ValidateOrder(order);
  return order;
}

// Returns `wanted` with its -1 worked out, in `storage`.
Words ResolveExtents(const Shape& from, Words wanted, PerAxis& storage) {
  internal::ValidateRank(wanted.size());
  const auto refuse = [&](const auto&... cause) {
    Refuse("cannot reshape ", List{from.extents()}, " to ", List{wanted}, ": ", cause...);
  };
  const std::span<int64_t> extents(storage.data(), wanted.size());
  int64_t* unknown = nullptr;
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    extents[axis] = wanted[axis];
    if (wanted[axis] >= 0) continue;
    if (wanted[axis] != -1) refuse("negative extent ", wanted[axis], "; only -1 has a meaning");
    if (unknown != nullptr) refuse("only one extent may be -1");
    unknown = &extents[axis];
    *unknown = 1;
  }
  const int64_t known = internal::ValidateExtents(extents);
  const int64_t length = from.length();
  if (unknown == nullptr) {
    if (known != length) refuse("the element count would change from ", length, " to ", known);
  } else if (known == 0) {
    refuse("-1 is ambiguous beside an extent of 0");
  } else if (length % known != 0) {
    refuse("the element count ", length, " is not divisible by ", known);
  } else {
    *unknown = length / known;
  }
  return extents;
}

// Finds the strides that show the elements of the non-empty `from` with new extents, if there are
// any. Going outwards, each new axis is cut from a run of old axes that are contiguous.
bool FindViewStrides(const Layout& from, Words extents, Order order, PerAxis& strides) {
  size_t old_step = 0;
  int64_t run_extent = 1;  // What is left of the current run.
  int64_t run_stride = 1;
  for (size_t step = 0; step < extents.size(); ++step) {
    const size_t axis = AxisFromInside(step, extents.size(), order);
    // The element counts are equal, so the old axes cannot run out.
    while (run_extent % extents[axis] != 0) {
      const size_t old_axis = AxisFromInside(old_step++, from.rank(), order);
      if (from.extents[old_axis] == 1) continue;
      if (run_extent == 1) {
        run_stride = from.strides[old_axis];
      } else if (!internal::AxesAreContiguous(from.strides[old_axis], run_extent, run_stride)) {
        return false;
      }
      run_extent *= from.extents[old_axis];
    }
    strides[axis] = run_stride;
    run_extent /= extents[axis];
    // Within the run the product is at most the old reach, so it fits.
    if (run_extent > 1) run_stride *= extents[axis];
  }
  return true;
}

// A unit axis takes its inner neighbour's stride times extent, or 1 if it is innermost.
void SetUnitStrides(Words extents, Order order, PerAxis& strides) {
  int64_t inner_extent = 1;
  int64_t inner_stride = 1;
  for (size_t step = 0; step < extents.size(); ++step) {
    const size_t axis = AxisFromInside(step, extents.size(), order);
    if (extents[axis] == 1 && __builtin_mul_overflow(inner_extent, inner_stride, &strides[axis])) {
      Refuse("cannot reshape to ", List{extents}, ": the stride of axis ", axis,
             " overflows int64");
    }
    inner_extent = extents[axis];
    inner_stride = strides[axis];
  }
}

}  // namespace

Reshaped Shape::Reshape(Int64s extents, std::optional<Order> order) const {
  const Layout from = internal::Decode(words());
  PerAxis new_extents;
  Layout to{.extents = ResolveExtents(*this, extents, new_extents),
            .extras = from.extras & internal::kDTypeMask,
            .order = ResolveOrder(order.value_or(from.order))};
  if (from.empty()) return {Build(to, Strides::kDense), false};

  PerAxis view_strides;
  if (!FindViewStrides(from, to.extents, to.order, view_strides)) {
    to.extras |= flags::kNeedsCopy;
    return {Build(to, Strides::kDense), true};
  }
  SetUnitStrides(to.extents, to.order, view_strides);
  to.strides = {view_strides.data(), to.rank()};
  to.extras |= flags::kCopyOffsetInput0;
  return {Build(to), false};
}

}  // namespace shapecache
