// The C API's builders.
#include <algorithm>

#include "client/c/boundary.h"
#include "core/shape/key.h"

namespace {

using shapecache::DType;
using shapecache::Order;
using shapecache::Shape;
using shapecache::internal::c::Guard;
using shapecache::internal::c::ListOf;
using shapecache::internal::c::OrderOf;
using shapecache::internal::c::Required;

static_assert(SHAPECACHE_MAX_WORDS == shapecache::internal::kMaxWords);

void CopyOut(const Shape& shape, int64_t* words, size_t* length) {
  int64_t& first = Required(words, "words");
  Required(length, "length") = shape.words().size();
  std::ranges::copy(shape.words(), &first);
}

}  // namespace

shapecache_code shapecache_build_dense(int dtype, const int64_t* extents, size_t rank, char order,
                                       int64_t* words, size_t* length, shapecache_error* error) {
  return Guard(error, [&] {
    CopyOut(Shape::Dense(static_cast<DType>(dtype), ListOf(extents, rank, "extents"),
                         OrderOf(order).value_or(Order::kC)),
            words, length);
  });
}

shapecache_code shapecache_build_strided(int dtype, const int64_t* extents, const int64_t* strides,
                                         size_t rank, char order, int64_t* words, size_t* length,
                                         shapecache_error* error) {
  return Guard(error, [&] {
    CopyOut(Shape::Strided(static_cast<DType>(dtype), ListOf(extents, rank, "extents"),
                           ListOf(strides, rank, "strides"), OrderOf(order)),
            words, length);
  });
}
