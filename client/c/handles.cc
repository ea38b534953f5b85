// The C API's getters.
#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <vector>

#include "client/c/boundary.h"
#include "client/c/opaque.h"

namespace {

using shapecache::Id;
using shapecache::internal::c::FromC;
using shapecache::internal::c::Guard;
using shapecache::internal::c::LendToC;
using shapecache::internal::c::Required;

// As Id::ToString, which would allocate, and so could throw.
void Print(const Id& id, char* out) {
  std::snprintf(out, SHAPECACHE_ID_SIZE, "%016" PRIx64 "%016" PRIx64, id.high, id.low);
}

}  // namespace

void shapecache_shape_release(shapecache_shape* shape) { delete FromC(shape); }

const int64_t* shapecache_shape_words(const shapecache_shape* shape) {
  return FromC(shape)->words().data();
}

size_t shapecache_shape_word_count(const shapecache_shape* shape) {
  return FromC(shape)->words().size();
}

bool shapecache_shape_is_shared(const shapecache_shape* shape) { return FromC(shape)->is_shared(); }

void shapecache_shape_id(const shapecache_shape* shape, char* id) { Print(FromC(shape)->id(), id); }

void shapecache_tad_release(shapecache_tad* tad) { delete FromC(tad); }

const shapecache_shape* shapecache_tad_shape(const shapecache_tad* tad) {
  return LendToC(FromC(tad)->shape());
}

const int64_t* shapecache_tad_offsets(const shapecache_tad* tad) {
  return FromC(tad)->offsets().data();
}

size_t shapecache_tad_count(const shapecache_tad* tad) { return FromC(tad)->offsets().size(); }

const int64_t* shapecache_tad_dims(const shapecache_tad* tad) { return FromC(tad)->dims().data(); }

size_t shapecache_tad_dim_count(const shapecache_tad* tad) { return FromC(tad)->dims().size(); }

bool shapecache_tad_keep_dims(const shapecache_tad* tad) { return FromC(tad)->keep_dims(); }

const int64_t* shapecache_tad_input_words(const shapecache_tad* tad) {
  return FromC(tad)->input_words().data();
}

size_t shapecache_tad_input_word_count(const shapecache_tad* tad) {
  return FromC(tad)->input_words().size();
}

shapecache_code shapecache_tad_outer_axes(const shapecache_tad* tad, int64_t* extents,
                                          int64_t* strides, size_t* count,
                                          shapecache_error* error) {
  return Guard(error, [&] {
    const std::vector<int64_t> outer_extents = Required(FromC(tad), "tad").outer_extents();
    const std::vector<int64_t> outer_strides = FromC(tad)->outer_strides();
    int64_t& first_extent = Required(extents, "extents");
    int64_t& first_stride = Required(strides, "strides");
    Required(count, "count") = outer_extents.size();
    std::ranges::copy(outer_extents, &first_extent);
    std::ranges::copy(outer_strides, &first_stride);
  });
}

bool shapecache_tad_is_shared(const shapecache_tad* tad) { return FromC(tad)->is_shared(); }

void shapecache_tad_id(const shapecache_tad* tad, char* id) { Print(FromC(tad)->id(), id); }
