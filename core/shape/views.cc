// Views of a Shape, and the shapes of results, by NumPy's rules.
#include <algorithm>

#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "shapecache/shape.h"

namespace shapecache {
namespace {

using internal::AxisSet;
using internal::Decode;
using internal::Layout;
using internal::List;
using internal::PerAxis;
using internal::Refuse;
using internal::Words;

bool Has(AxisSet axes, size_t axis) { return (axes >> axis & 1) != 0; }

// Whether the shape has the EMPTY flag, but no extent of 0. A view of it must keep that flag.
bool IsEmptyByFlagAlone(const Layout& layout) {
  return layout.empty() && std::ranges::count(layout.extents, 0) == 0;
}

// The axes of a shape that is derived from `input`, added one by one. It has the input's dtype and
// order, and none of its flags.
class Derived {
 public:
  explicit Derived(const Layout& input)
      : extras_((input.extras & internal::kDTypeMask) |
                (IsEmptyByFlagAlone(input) ? flags::kEmpty : 0)),
        order_(input.order) {}

  void Add(int64_t extent, int64_t stride = 0) {
    extents_[rank_] = extent;
    strides_[rank_++] = stride;
  }

  [[nodiscard]] Layout layout() const {
    return {{extents_.data(), rank_}, {strides_.data(), rank_}, extras_, order_};
  }

 private:
  int64_t extras_;
  Order order_;
  size_t rank_ = 0;
  PerAxis extents_;
  PerAxis strides_;
};

// The elements that a slice takes from one axis.
struct Selection {
  int64_t first = 0;
  int64_t count = 0;
};

Selection Select(int64_t extent, std::optional<int64_t> start, std::optional<int64_t> stop,
                 int64_t step) {
  const int64_t begin = step > 0 ? 0 : extent - 1;
  const int64_t end = step > 0 ? extent : -1;
  const auto clamp = [&](int64_t index) {
    return std::clamp(index < 0 ? index + extent : index, std::min(begin, end),
                      std::max(begin, end));
  };
  const int64_t first = start ? clamp(*start) : begin;
  const int64_t distance = (stop ? clamp(*stop) : end) - first;
  if (step > 0 ? distance <= 0 : distance >= 0) return {};
  return {first, (distance - (step > 0 ? 1 : -1)) / step + 1};
}

// The extent of the axis that is `step` axes before the end, as broadcasting pads it.
int64_t ExtentFromEnd(Words extents, size_t step) {
  return step < extents.size() ? extents[extents.size() - 1 - step] : 1;
}

}  // namespace

Shape Shape::Permute(Int64s axes) const {
  const Layout input = Decode(words());
  if (axes.size() != input.rank()) {
    Refuse("cannot permute ", List{input.extents}, " by ", axes.size(), " axes: list each of its ",
           input.rank(), " once");
  }
  internal::ValidateDistinctAxes(axes, input.extents);
  Derived view(input);
  for (const int64_t given : axes) {
    const size_t axis = internal::ValidateAxis(given, input.extents);
    view.Add(input.extents[axis], input.strides[axis]);
  }
  return Build(view.layout());
}

Sliced Shape::Slice(int64_t axis, std::optional<int64_t> start, std::optional<int64_t> stop,
                    int64_t step) const {
  const Layout input = Decode(words());
  const size_t sliced = internal::ValidateAxis(axis, input.extents);
  if (step == 0) Refuse("a slice's step is 0: use a positive or a negative one");
  const auto [first, count] = Select(input.extents[sliced], start, stop, step);
  const int64_t stride = input.strides[sliced];
  int64_t new_stride = 0;
  // This can only overflow with at most one element left, whose stride is never used.
  if (__builtin_mul_overflow(stride, step, &new_stride)) new_stride = stride;

  Derived view(input);
  for (size_t i = 0; i < input.rank(); ++i) {
    i == sliced ? view.Add(count, new_stride) : view.Add(input.extents[i], input.strides[i]);
  }
  return {Build(view.layout()), input.empty() ? 0 : first * stride};
}

Shape Shape::BroadcastTo(Int64s extents) const {
  const Layout input = Decode(words());
  internal::ValidateExtents(extents);
  const auto refuse = [&](const auto&... cause) {
    Refuse("cannot broadcast ", List{input.extents}, " to ", List{extents}, ": ", cause...);
  };
  if (extents.size() < input.rank()) refuse("that has fewer axes");
  const size_t added = extents.size() - input.rank();
  Derived view(input);
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const int64_t extent = axis < added ? 1 : input.extents[axis - added];
    if (extent != 1 && extent != extents[axis]) {
      refuse("extent ", extent, " is neither 1 nor ", extents[axis]);
    }
    view.Add(extents[axis], extent == 1 ? 0 : input.strides[axis - added]);
  }
  return Build(view.layout());
}

Shape Shape::BroadcastWith(RawWords other) const {
  internal::ValidateWords(other.words());
  const Layout left = Decode(words());
  const Layout right = Decode(other.words());
  Derived result(left);
  for (size_t step = std::max(left.rank(), right.rank()); step-- > 0;) {
    const int64_t a = ExtentFromEnd(left.extents, step);
    const int64_t b = ExtentFromEnd(right.extents, step);
    if (a != b && a != 1 && b != 1) {
      Refuse("cannot broadcast ", List{left.extents}, " with ", List{right.extents}, ": extents ",
             a, " and ", b, " differ, and neither is 1");
    }
    result.Add(a == 1 ? b : a);
  }
  Layout layout = result.layout();
  internal::ValidateExtents(layout.extents);
  if (right.empty()) layout.extras |= flags::kEmpty;
  return Build(layout, Strides::kDense);
}

Shape Shape::Squeeze() const {
  const Layout input = Decode(words());
  Derived view(input);
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (input.extents[axis] != 1) view.Add(input.extents[axis], input.strides[axis]);
  }
  return Build(view.layout());
}

Shape Shape::Squeeze(Int64s axes) const {
  const Layout input = Decode(words());
  const AxisSet dropped = internal::ValidateDistinctAxes(axes, input.extents);
  Derived view(input);
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (!Has(dropped, axis)) {
      view.Add(input.extents[axis], input.strides[axis]);
    } else if (input.extents[axis] != 1) {
      Refuse("cannot squeeze axis ", axis, " of ", List{input.extents}, ": its extent is not 1");
    }
  }
  return Build(view.layout());
}

Shape Shape::ExpandDims(Int64s axes) const {
  const Layout input = Decode(words());
  const size_t rank = input.rank() + axes.size();
  internal::ValidateRank(rank);
  const auto signed_rank = static_cast<int64_t>(rank);
  for (const int64_t given : axes) {
    if (given < -signed_rank || given >= signed_rank) {
      Refuse("axis ", given, " is out of range for a result of rank ", rank, ": use ", -signed_rank,
             " to ", signed_rank - 1);
    }
  }
  PerAxis new_extents;
  new_extents.fill(1);
  const AxisSet added = internal::ValidateDistinctAxes(axes, {new_extents.data(), rank});

  // A new axis steps over its inner neighbour, so that a dense shape stays equal to a built one.
  PerAxis new_strides;
  int64_t inner_span = 1;
  size_t old_step = 0;
  for (size_t step = 0; step < rank; ++step) {
    const size_t axis = internal::AxisFromInside(step, rank, input.order);
    new_strides[axis] = inner_span;
    if (Has(added, axis)) continue;
    const size_t old_axis = internal::AxisFromInside(old_step++, input.rank(), input.order);
    new_extents[axis] = input.extents[old_axis];
    new_strides[axis] = input.strides[old_axis];
    if (__builtin_mul_overflow(new_extents[axis], new_strides[axis], &inner_span)) inner_span = 0;
  }
  Derived view(input);
  for (size_t axis = 0; axis < rank; ++axis) view.Add(new_extents[axis], new_strides[axis]);
  return Build(view.layout());
}

Shape Shape::Reduced(Int64s dims, bool keep_dims) const {
  const Layout input = Decode(words());
  const AxisSet reduced = internal::NormalizeDims(dims, input.extents);
  Derived result(input);
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (!Has(reduced, axis)) {
      result.Add(input.extents[axis]);
    } else if (keep_dims) {
      result.Add(1);
    }
  }
  return Build(result.layout(), Strides::kDense);
}

int64_t Shape::OffsetOf(Int64s index) const {
  const Layout layout = Decode(words());
  if (index.size() != layout.rank()) {
    Refuse("an index into ", List{layout.extents}, " needs ", layout.rank(), " values, but has ",
           index.size());
  }
  if (layout.empty()) Refuse("shape ", List{layout.extents}, " is empty, so no index is in range");
  int64_t offset = 0;  // It stays within the shape's reach, which fits.
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    const int64_t extent = layout.extents[axis];
    if (index[axis] < -extent || index[axis] >= extent) {
      Refuse("index ", index[axis], " is out of range for axis ", axis, " of shape ",
             List{layout.extents}, ": use ", -extent, " to ", extent - 1);
    }
    offset += (index[axis] < 0 ? index[axis] + extent : index[axis]) * layout.strides[axis];
  }
  return offset;
}

}  // namespace shapecache
