// The C API's builders, views and queries. They need no client.
#include <algorithm>
#include <cstdio>
#include <string>

#include "client/c/boundary.h"
#include "core/shape/key.h"

namespace {

using shapecache::DType;
using shapecache::Int64s;
using shapecache::Order;
using shapecache::Shape;
using shapecache::Strides;
using shapecache::internal::c::CheckStructSize;
using shapecache::internal::c::Guard;
using shapecache::internal::c::ListOf;
using shapecache::internal::c::OrderOf;
using shapecache::internal::c::Required;
using shapecache::internal::c::WordsOf;

static_assert(SHAPECACHE_MAX_RANK == shapecache::internal::kMaxRank);
static_assert(SHAPECACHE_MAX_WORDS == shapecache::internal::kMaxWords);
static_assert(SHAPECACHE_FLAG_EMPTY == shapecache::flags::kEmpty);
static_assert(SHAPECACHE_FLAG_VIEW == shapecache::flags::kView);
static_assert(SHAPECACHE_FLAG_NEEDS_COPY == shapecache::flags::kNeedsCopy);
static_assert(SHAPECACHE_FLAG_COPY_OFFSET_INPUT_0 == shapecache::flags::kCopyOffsetInput0);

// A field that is added later may be written only if the caller's `size` covers it.
constexpr size_t kFirstDescriptionSize = 104;
static_assert(sizeof(shapecache_description) == kFirstDescriptionSize);

// Writes the words of the shape that `make` returns.
template <typename Make>
shapecache_code Build(int64_t* words, size_t* length, shapecache_error* error, const Make& make) {
  return Guard(error, [&] {
    int64_t& first = Required(words, "words");
    size_t& size = Required(length, "length");
    const Shape shape = make();
    size = shape.words().size();
    std::ranges::copy(shape.words(), &first);
  });
}

// Replaces a shape's words with those of `derive(shape)`.
template <typename Derive>
shapecache_code Change(int64_t* words, size_t* length, shapecache_error* error,
                       const Derive& derive) {
  return Build(words, length, error, [&] { return derive(Shape(WordsOf(words, *length))); });
}

Strides StridesOf(bool dense) { return dense ? Strides::kDense : Strides::kKeep; }

}  // namespace

shapecache_code shapecache_parse_dtype(const char* name, int* dtype, shapecache_error* error) {
  return Guard(error, [&] {
    int& out = Required(dtype, "dtype");
    out = static_cast<int>(shapecache::ParseDType(&Required(name, "name")));
  });
}

const char* shapecache_dtype_name(int dtype) {
  const char* name = nullptr;
  Guard(nullptr, [&] { name = DTypeName(static_cast<DType>(dtype)).data(); });
  return name;
}

shapecache_code shapecache_build_dense(int dtype, const int64_t* extents, size_t rank, char order,
                                       int64_t* words, size_t* length, shapecache_error* error) {
  return Build(words, length, error, [&] {
    return Shape::Dense(static_cast<DType>(dtype), ListOf(extents, rank, "extents"),
                        OrderOf(order).value_or(Order::kC));
  });
}

shapecache_code shapecache_build_strided(int dtype, const int64_t* extents, const int64_t* strides,
                                         size_t rank, char order, int64_t* words, size_t* length,
                                         shapecache_error* error) {
  return Build(words, length, error, [&] {
    return Shape::Strided(static_cast<DType>(dtype), ListOf(extents, rank, "extents"),
                          ListOf(strides, rank, "strides"), OrderOf(order));
  });
}

shapecache_code shapecache_build_empty(int dtype, const int64_t* extents, size_t rank, char order,
                                       int64_t* words, size_t* length, shapecache_error* error) {
  return Build(words, length, error, [&] {
    return Shape::Empty(static_cast<DType>(dtype), ListOf(extents, rank, "extents"),
                        OrderOf(order).value_or(Order::kC));
  });
}

shapecache_code shapecache_build_padded(int dtype, const int64_t* extents, const int64_t* paddings,
                                        size_t rank, char order, int64_t* words, size_t* length,
                                        int64_t* allocation_length, shapecache_error* error) {
  return Build(words, length, error, [&] {
    int64_t& out = Required(allocation_length, "allocation_length");
    const shapecache::PaddedShape padded =
        Shape::Padded(static_cast<DType>(dtype), ListOf(extents, rank, "extents"),
                      ListOf(paddings, rank, "paddings"), OrderOf(order).value_or(Order::kC));
    out = padded.allocation_length;
    return padded.shape;
  });
}

shapecache_code shapecache_with_dtype(int64_t* words, size_t* length, int dtype, bool dense,
                                      shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    return shape.WithDType(static_cast<DType>(dtype), StridesOf(dense));
  });
}

shapecache_code shapecache_with_order(int64_t* words, size_t* length, char order, bool dense,
                                      shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    return shape.WithOrder(OrderOf(order).value_or(shape.order()), StridesOf(dense));
  });
}

shapecache_code shapecache_with_flags(int64_t* words, size_t* length, int64_t bits,
                                      shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) { return shape.WithFlags(bits); });
}

shapecache_code shapecache_without_flags(int64_t* words, size_t* length, int64_t bits,
                                         shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) { return shape.WithoutFlags(bits); });
}

shapecache_code shapecache_sub_array(int64_t* words, size_t* length, const int64_t* axes,
                                     size_t axis_count, shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    return shape.SubArray(ListOf(axes, axis_count, "axes"));
  });
}

shapecache_code shapecache_canonical(int64_t* words, size_t* length, shapecache_error* error) {
  return Change(words, length, error, [](const Shape& shape) { return shape.Canonical(); });
}

shapecache_code shapecache_permute(int64_t* words, size_t* length, const int64_t* axes,
                                   size_t axis_count, shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    return shape.Permute(ListOf(axes, axis_count, "axes"));
  });
}

shapecache_code shapecache_slice(int64_t* words, size_t* length, int64_t axis, int64_t start,
                                 int64_t stop, int64_t step, int64_t* offset,
                                 shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    int64_t& out = Required(offset, "offset");
    const shapecache::Sliced sliced = shape.Slice(axis, start, stop, step);
    out = sliced.offset;
    return sliced.shape;
  });
}

shapecache_code shapecache_broadcast_to(int64_t* words, size_t* length, const int64_t* extents,
                                        size_t rank, shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    return shape.BroadcastTo(ListOf(extents, rank, "extents"));
  });
}

shapecache_code shapecache_squeeze(int64_t* words, size_t* length, const int64_t* axes,
                                   size_t axis_count, shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    const Int64s listed = ListOf(axes, axis_count, "axes");
    return axes == nullptr ? shape.Squeeze() : shape.Squeeze(listed);
  });
}

shapecache_code shapecache_expand_dims(int64_t* words, size_t* length, const int64_t* axes,
                                       size_t axis_count, shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    return shape.ExpandDims(ListOf(axes, axis_count, "axes"));
  });
}

shapecache_code shapecache_broadcast_with(int64_t* words, size_t* length, const int64_t* other,
                                          size_t other_length, shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    return shape.BroadcastWith(shapecache::RawWords(ListOf(other, other_length, "other")));
  });
}

shapecache_code shapecache_reduced(int64_t* words, size_t* length, const int64_t* dims,
                                   size_t dim_count, bool keep_dims, shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    return shape.Reduced(ListOf(dims, dim_count, "dims"), keep_dims);
  });
}

shapecache_code shapecache_reshape_words(int64_t* words, size_t* length, const int64_t* extents,
                                         size_t rank, char order, bool* needs_copy,
                                         shapecache_error* error) {
  return Change(words, length, error, [&](const Shape& shape) {
    bool& out = Required(needs_copy, "needs_copy");
    const shapecache::Reshaped reshaped =
        shape.Reshape(ListOf(extents, rank, "extents"), OrderOf(order));
    out = reshaped.needs_copy;
    return reshaped.shape;
  });
}

shapecache_code shapecache_describe(const int64_t* words, size_t length,
                                    shapecache_description* description, shapecache_error* error) {
  return Guard(error, [&] {
    shapecache_description& out = Required(description, "description");
    CheckStructSize(out.size, kFirstDescriptionSize, "description");
    const Shape shape(WordsOf(words, length));
    shapecache_description facts = {.size = sizeof facts,
                                    .rank = static_cast<size_t>(shape.rank()),
                                    .extents = words + 1,
                                    .strides = words + 1 + shape.rank(),
                                    .extras = shape.extras(),
                                    .ews = shape.ews(),
                                    .length = shape.length(),
                                    .allocation_length = -1,
                                    .dtype = static_cast<int>(shape.dtype()),
                                    .order = static_cast<char>(shape.order()),
                                    .is_empty = shape.is_empty(),
                                    .is_contiguous = shape.is_contiguous()};
    Guard(nullptr, [&] { facts.allocation_length = shape.allocation_length(); });
    shape.id().ToString().copy(facts.id, sizeof facts.id - 1);
    out = facts;
  });
}

shapecache_code shapecache_offset_of(const int64_t* words, size_t length, const int64_t* index,
                                     size_t rank, int64_t* offset, shapecache_error* error) {
  return Guard(error, [&] {
    int64_t& out = Required(offset, "offset");
    out = Shape(WordsOf(words, length)).OffsetOf(ListOf(index, rank, "index"));
  });
}

shapecache_code shapecache_to_string(const int64_t* words, size_t length, char* text,
                                     shapecache_error* error) {
  return Guard(error, [&] {
    char& out = Required(text, "text");
    std::snprintf(&out, SHAPECACHE_TEXT_SIZE, "%s",
                  Shape(WordsOf(words, length)).ToString().c_str());
  });
}

int shapecache_check_layout(const int64_t* words, size_t length) {
  return CheckLayout(shapecache::RawWords(words, words == nullptr ? 0 : length));
}
