// Every way to make a Shape, but for Reshape and the views.
#include <algorithm>

#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "shapecache/shape.h"

namespace shapecache {

using internal::Decode;
using internal::InfoOf;
using internal::Layout;
using internal::List;
using internal::PerAxis;
using internal::Refuse;

std::span<int64_t> Shape::Allocate(size_t size) {
  size_ = size;
  if (size <= kInlineWords) return {inline_.data(), size};
  heap_.resize(size);
  return heap_;
}

Shape::Shape(RawWords words) {
  internal::ValidateWords(words.words());
  std::ranges::copy(words.words(), Allocate(words.words().size()).begin());
}

Shape Shape::Build(const Layout& layout) {
  Shape shape;
  internal::Encode(layout, shape.Allocate(internal::WordCount(layout.rank())));
  return shape;
}

Shape Shape::Build(Layout layout, Strides strides) {
  PerAxis dense;
  if (strides == Strides::kDense) {
    layout.strides = internal::DenseStrides(layout.extents, layout.order, dense);
  }
  return Build(layout);
}

Shape Shape::Dense(DType dtype, Int64s extents, Order order) {
  internal::ValidateExtents(extents);
  internal::ValidateOrder(order);
  return Build({extents, {}, InfoOf(dtype).bits, order}, Strides::kDense);
}

Shape Shape::Strided(DType dtype, Int64s extents, Int64s strides, std::optional<Order> order) {
  internal::ValidateExtents(extents);
  if (strides.size() != extents.size()) {
    Refuse("strides of the wrong count: shape ", List{extents}, " needs ", extents.size(),
           ", but got ", strides.size());
  }
  Layout layout{extents, strides, InfoOf(dtype).bits, order.value_or(Order::kC)};
  internal::ValidateOrder(layout.order);
  if (!layout.empty()) internal::ValidateReach(extents, strides);
  if (!order) layout.order = internal::BestOrder(layout);
  return Build(layout);
}

Shape Shape::Scalar(DType dtype) { return Dense(dtype, {}); }

Shape Shape::Vector(DType dtype, int64_t length) { return Dense(dtype, {length}); }

Shape Shape::Empty(DType dtype, Int64s extents, Order order) {
  return Dense(dtype, extents, order).WithFlags(flags::kEmpty);
}

PaddedShape Shape::Padded(DType dtype, Int64s extents, Int64s paddings, Order order) {
  internal::ValidateExtents(extents);
  internal::ValidateOrder(order);
  if (paddings.size() > extents.size()) {
    Refuse("too many paddings: shape ", List{extents}, " takes at most ", extents.size(),
           ", but got ", paddings.size());
  }
  int64_t extras = InfoOf(dtype).bits;
  PerAxis storage;
  const std::span<int64_t> padded(storage.data(), extents.size());
  std::ranges::copy(extents, padded.begin());
  for (size_t axis = 0; axis < paddings.size(); ++axis) {
    const int64_t padding = paddings[axis];
    if (padding < 0) Refuse("negative padding ", padding, " on axis ", axis, ": use 0 or more");
    if (__builtin_add_overflow(extents[axis], padding, &padded[axis])) {
      Refuse("extent ", extents[axis], " plus padding ", padding, " overflows int64");
    }
    if (padding > 0) extras |= flags::kPadded;
  }
  const int64_t allocation_length = internal::ValidateExtents(padded);
  PerAxis strides;
  return {Build({extents, internal::DenseStrides(padded, order, strides), extras, order}),
          allocation_length};
}

Shape Shape::WithDType(DType dtype, Strides strides) const {
  Layout layout = Decode(words());
  layout.extras = (layout.extras & ~internal::kDTypeMask) | InfoOf(dtype).bits;
  return Build(layout, strides);
}

Shape Shape::WithDTypeOf(RawWords other, Strides strides) const {
  return WithDType(Shape(other).dtype(), strides);
}

Shape Shape::WithOrder(Order order, Strides strides) const {
  internal::ValidateOrder(order);
  Layout layout = Decode(words());
  layout.order = order;
  return Build(layout, strides);
}

Shape Shape::WithFlags(int64_t bits) const {
  if (const int64_t dtype_bits = bits & internal::kDTypeMask; dtype_bits != 0) {
    Refuse("flags ", bits, " include the dtype bits ", dtype_bits, ": use WithDType for those");
  }
  Layout layout = Decode(words());
  layout.extras |= bits;
  return Build(layout);
}

Shape Shape::WithoutFlags(int64_t bits) const {
  Layout layout = Decode(words());
  layout.extras &= ~bits | internal::kDTypeMask | flags::kEmpty;
  return Build(layout);
}

Shape Shape::AsView() const { return WithFlags(flags::kView); }

Shape Shape::SubArray(Int64s axes) const {
  const Layout whole = Decode(words());
  PerAxis part_extents;
  PerAxis part_strides;
  size_t count = 0;
  internal::ValidateDistinctAxes(axes, whole.extents);
  for (const int64_t given : axes) {
    const size_t axis = internal::ValidateAxis(given, whole.extents);
    part_extents[count] = whole.extents[axis];
    part_strides[count++] = whole.strides[axis];
  }
  return Build(internal::PartOf(whole, {part_extents.data(), count}, {part_strides.data(), count}));
}

Shape Shape::Canonical() const {
  constexpr int64_t kNamelessBit = 1;
  Layout layout = Decode(words());
  layout.extras &= ~kNamelessBit;
  return Build(layout);
}

}  // namespace shapecache
