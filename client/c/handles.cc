// The C API's getters. None can fail.
#include <cinttypes>
#include <cstdio>

#include "client/c/opaque.h"

namespace {

using shapecache::Id;
using shapecache::internal::c::FromC;
using shapecache::internal::c::LendToC;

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

bool shapecache_tad_is_shared(const shapecache_tad* tad) { return FromC(tad)->is_shared(); }

void shapecache_tad_id(const shapecache_tad* tad, char* id) { Print(FromC(tad)->id(), id); }
