// Shapes as values: build, query, derive and reshape them, with no daemon.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shapecache/arguments.h"
#include "shapecache/dtype.h"
#include "shapecache/error.h"
#include "shapecache/export.h"
#include "shapecache/id.h"

namespace shapecache {

namespace internal {
struct Layout;
}  // namespace internal

// Which axis varies fastest in memory: the last ('c') or the first ('f').
enum class Order { kC = 99, kF = 102 };

// Reads "c" or "f" in either case, an order word ("99", "102") or libnd4j's reshape marker ("-99",
// "-102"). Throws Error(kInvalidArgument) for anything else.
[[nodiscard]] SHAPECACHE_EXPORT Order ParseOrder(std::string_view name);

// Whether a derived shape keeps the strides of the original, or gets dense ones.
enum class Strides { kKeep, kDense };

// Bits of the `extras` word that builders set. Any other bit is kept as given.
namespace flags {
inline constexpr int64_t kEmpty = 8;
inline constexpr int64_t kView = int64_t{1} << 25;
inline constexpr int64_t kPadded = kView;  // libnd4j has one bit for both.
inline constexpr int64_t kNeedsCopy = int64_t{1} << 26;
inline constexpr int64_t kCopyOffsetInput0 = int64_t{1} << 27;  // Shift left by N for input N.
}  // namespace flags

struct PaddedShape;
struct Reshaped;
struct Sliced;

// An immutable, valid shape in libnd4j's shapeInfo format. That is an array of 64-bit words: the
// rank, the extents, the strides, `extras`, `ews` and the order. Strides count elements. `extras`
// holds the dtype and the flags. `ews`, the element-wise stride, is the constant step from one
// element to the next, or 0 if there is none. Up to rank 6 a Shape does not allocate.
//
// Bad input throws Error(kInvalidArgument). Equal arguments to a builder give equal words. The
// spans that a shape returns are valid as long as it is. A shape that was moved from may only be
// assigned to or destroyed.
class SHAPECACHE_EXPORT Shape {
 public:
  // Validates the words and keeps them exactly as given.
  explicit Shape(RawWords words);

  [[nodiscard]] static Shape Dense(DType dtype, Int64s extents, Order order = Order::kC);
  // If no order is given, it is 'c', unless the strides have an element-wise stride only in 'f'.
  [[nodiscard]] static Shape Strided(DType dtype, Int64s extents, Int64s strides,
                                     std::optional<Order> order = std::nullopt);
  [[nodiscard]] static Shape Scalar(DType dtype);
  [[nodiscard]] static Shape Vector(DType dtype, int64_t length);
  // The result has flags::kEmpty, whatever the extents are.
  [[nodiscard]] static Shape Empty(DType dtype, Int64s extents = {}, Order order = Order::kC);
  // The result has the strides of a dense array in which each axis is longer by its padding.
  // Missing paddings are 0.
  [[nodiscard]] static PaddedShape Padded(DType dtype, Int64s extents, Int64s paddings,
                                          Order order = Order::kC);

  // These three return a copy with another dtype or order, and with the same flags.
  [[nodiscard]] Shape WithDType(DType dtype, Strides strides = Strides::kKeep) const;
  [[nodiscard]] Shape WithDTypeOf(RawWords other, Strides strides = Strides::kKeep) const;
  [[nodiscard]] Shape WithOrder(Order order, Strides strides = Strides::kKeep) const;
  // Sets bits of `extras`, and clears none. Dtype bits are refused.
  [[nodiscard]] Shape WithFlags(int64_t bits) const;
  // Clears bits of `extras`, by default all flags. The dtype and flags::kEmpty always stay.
  [[nodiscard]] Shape WithoutFlags(int64_t bits = ~int64_t{0}) const;
  // Sets flags::kView.
  [[nodiscard]] Shape AsView() const;
  // Returns the shape that has only the listed axes, in the listed order, with their strides.
  // Negative axes count from the end.
  [[nodiscard]] Shape SubArray(Int64s axes) const;
  // Returns this shape with the words that a builder would give it. libnd4j writes one shape in
  // several ways, and this maps them all to one.
  [[nodiscard]] Shape Canonical() const;

  // Views, by NumPy's rules. Each keeps this shape's dtype and order, and drops its flags. Negative
  // axes count from the end.

  // Axis i of the result is axis `axes[i]` of this shape. Every axis must be listed once.
  [[nodiscard]] Shape Permute(Int64s axes) const;
  // Applies Python's start:stop:step along one axis. As in Python, a negative bound counts from the
  // end, an absent one means the end of the axis, and one that is out of range is clamped.
  [[nodiscard]] Sliced Slice(int64_t axis, std::optional<int64_t> start,
                             std::optional<int64_t> stop, int64_t step = 1) const;
  // Broadcasts this shape to `extents`. New leading axes, and those of extent 1, get a stride of 0.
  [[nodiscard]] Shape BroadcastTo(Int64s extents) const;
  // Drops all axes of extent 1, or the listed ones.
  [[nodiscard]] Shape Squeeze() const;
  [[nodiscard]] Shape Squeeze(Int64s axes) const;
  // Adds axes of extent 1. `axes` are their places in the result.
  [[nodiscard]] Shape ExpandDims(Int64s axes) const;

  // The next two give the shape of an operation's result. It is dense, with this shape's dtype and
  // order.

  // Returns the shape of an element-wise operation on this shape and `other`.
  [[nodiscard]] Shape BroadcastWith(RawWords other) const;
  // Returns the shape of a reduction along `dims`. They are read as a TAD pack's are, so an empty
  // list means all axes.
  [[nodiscard]] Shape Reduced(Int64s dims, bool keep_dims = false) const;

  // Gives this shape new extents, of which one may be -1. As in NumPy, the result is a view if that
  // is possible, and otherwise needs a copy. The order defaults to this shape's. libnd4j's markers
  // -99 and -102 may be cast to Order.
  [[nodiscard]] Reshaped Reshape(Int64s extents, std::optional<Order> order = std::nullopt) const;

  [[nodiscard]] std::span<const int64_t> words() const noexcept {
    return {size_ <= kInlineWords ? inline_.data() : heap_.data(), size_};
  }
  [[nodiscard]] int rank() const noexcept { return static_cast<int>(words()[0]); }
  [[nodiscard]] std::span<const int64_t> extents() const noexcept;
  [[nodiscard]] std::span<const int64_t> strides() const noexcept;
  [[nodiscard]] DType dtype() const noexcept;
  [[nodiscard]] Order order() const noexcept;
  [[nodiscard]] int64_t extras() const noexcept;
  // The element-wise stride, as the words state it.
  [[nodiscard]] int64_t ews() const noexcept;

  // The number of elements: 0 if empty, 1 for a scalar.
  [[nodiscard]] int64_t length() const noexcept;
  // The number of elements that a buffer needs, from the lowest offset to the highest. It is 0 if
  // the shape is empty. Throws if it is 2^63, which does not fit int64_t.
  [[nodiscard]] int64_t allocation_length() const;
  // Whether the shape has flags::kEmpty or an extent of 0.
  [[nodiscard]] bool is_empty() const noexcept;
  [[nodiscard]] bool is_scalar() const noexcept { return rank() == 0; }
  [[nodiscard]] bool is_view() const noexcept { return (extras() & flags::kView) != 0; }
  // Whether the elements follow each other without gaps, in the shape's order. The strides decide
  // that, and the ews word does not.
  [[nodiscard]] bool is_contiguous() const noexcept;
  // Returns the distance in elements from element [0, 0, ...] to the one at `index`. Negative
  // values in `index` count from the end.
  [[nodiscard]] int64_t OffsetOf(Int64s index) const;

  [[nodiscard]] Id id() const;
  // Returns text such as "float32[2, 3] strides=[3, 1] order=c ews=1".
  [[nodiscard]] std::string ToString() const;

  // Shapes are compared word by word.
  bool operator==(const Shape& other) const noexcept;
  std::strong_ordering operator<=>(const Shape& other) const noexcept;

 private:
  static constexpr size_t kInlineWords = 16;

  Shape() = default;
  static Shape Build(const internal::Layout& layout);
  static Shape Build(internal::Layout layout, Strides strides);
  std::span<int64_t> Allocate(size_t size);

  size_t size_ = 0;
  std::array<int64_t, kInlineWords> inline_{};
  std::vector<int64_t> heap_;
};

struct PaddedShape {
  Shape shape;
  int64_t allocation_length = 0;  // The number of elements in the whole padded array.
};

struct Reshaped {
  Shape shape;
  bool needs_copy = false;  // If so, `shape` is that of the dense copy.
};

struct Sliced {
  Shape shape;
  // The distance in elements from the input's first element to the slice's. It is 0 if the slice is
  // empty.
  int64_t offset = 0;
};

// The bits of CheckLayout's result, with libnd4j's values.
namespace layout_status {
inline constexpr int kOk = 0;
inline constexpr int kIncorrectStrides = 1;  // A stride is below the inner stride times its extent.
inline constexpr int kIncorrectEws = 2;      // The ews is positive, and not what the strides give.
inline constexpr int kIncorrectRank = 4;     // The rank is out of range or does not fit the length.
}  // namespace layout_status

// Runs libnd4j's layout check on any words, valid or not, and returns layout_status bits. The
// result is only information: a shape with kIncorrectStrides or kIncorrectEws is still valid.
[[nodiscard]] SHAPECACHE_EXPORT int CheckLayout(RawWords shape) noexcept;

SHAPECACHE_EXPORT std::ostream& operator<<(std::ostream& out, Order order);
SHAPECACHE_EXPORT std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace shapecache

template <>
struct std::hash<shapecache::Shape> {
  size_t operator()(const shapecache::Shape& shape) const noexcept { return shape.id().low; }
};
