#include "native_ops.h"

#include <string>

namespace {

using shapecache::CacheStats;
using shapecache::Shape;
using shapecache::Stats;

constexpr sd::LongType kMaxRank = 32;

thread_local int last_code = 0;
thread_local std::string last_message;

// Never destroyed, since other threads may still call in while the process exits.
const shapecache::Client& Pool() {
  static const auto* const client = new shapecache::Client(shapecache::Client::Connect());
  return *client;
}

// libnd4j's callers are on the JVM: they ask for the last error, and cannot catch.
template <typename Body>
auto Reporting(const Body& body) -> decltype(body()) {
  try {
    last_code = 0;
    return body();
  } catch (const shapecache::Error& error) {
    last_code = static_cast<int>(error.code());
    last_message = error.what();
  } catch (const std::exception& error) {  // Such as std::bad_alloc.
    last_code = static_cast<int>(shapecache::ErrorCode::kExhausted);
    last_message = error.what();
  }
  return {};
}

shapecache::Int64s ListOf(const sd::LongType* values, sd::LongType count) {
  if (count < 0 || count > kMaxRank || (values == nullptr && count != 0)) {
    throw shapecache::Error(shapecache::ErrorCode::kInvalidArgument,
                            "cannot read a list of " + std::to_string(count) + " axes");
  }
  return std::span(reinterpret_cast<const int64_t*>(values), count);
}

// libnd4j passes no length with a shapeInfo.
shapecache::RawWords WordsAt(const sd::LongType* shape_info) {
  if (shape_info == nullptr) return {shape_info, 0};
  const sd::LongType rank = shape_info[0];
  if (rank < 0 || rank > kMaxRank) return {shape_info, 1};  // Refused for its rank.
  // A scalar has six words, or four if `extras` follows the rank, as in 1.0.0-M2.1.
  if (rank == 0) return {shape_info, shape_info[1] == 0 ? 6U : 4U};
  return {shape_info, static_cast<size_t>(2 * rank + 4)};
}

const sd::LongType* AsLongs(std::span<const int64_t> values) {
  return reinterpret_cast<const sd::LongType*>(values.data());
}

sd::LongType Counter(CacheStats Stats::*cache, uint64_t CacheStats::*counter) {
  return Reporting([&] { return static_cast<sd::LongType>(Pool().Stats().*cache.*counter); });
}

}  // namespace

OpaqueConstantShapeBuffer shapeBufferEx(int rank, sd::LongType* shape, sd::LongType* strides,
                                        sd::DataType dtype, char order, sd::LongType /*ews*/,
                                        sd::LongType extras) {
  return Reporting([&] {
    const shapecache::Int64s extents = ListOf(shape, rank);
    const shapecache::Order layout = shapecache::ParseOrder({&order, 1});
    // ND4J may set the dtype's own bits in `extras` too.
    const int64_t flags = extras & ~Shape::Scalar(dtype).extras();
    const Shape built =
        (flags & shapecache::flags::kEmpty) != 0 ? Shape::Empty(dtype, extents, layout)
        : strides == nullptr                     ? Shape::Dense(dtype, extents, layout)
                             : Shape::Strided(dtype, extents, ListOf(strides, rank), layout);
    return &Pool().Pin(built.WithFlags(flags));
  });
}

OpaqueConstantShapeBuffer cacheAndStoreShapeBuffer(sd::LongType* shape_info) {
  return Reporting([&] { return &Pool().Pin(WordsAt(shape_info)); });
}

sd::Pointer getConstantShapeBufferPrimary(OpaqueConstantShapeBuffer buffer) {
  return const_cast<int64_t*>(buffer->words().data());  // Still read-only: a write would fault.
}

OpaqueTadPack* tadOnlyShapeInfo(const sd::LongType* shape_info, sd::LongType* dimension,
                                sd::LongType dimension_length) {
  return Reporting(
      [&] { return &Pool().PinTad(WordsAt(shape_info), ListOf(dimension, dimension_length)); });
}

const sd::LongType* getPrimaryShapeInfo(OpaqueTadPack* pack) {
  return AsLongs(pack->shape().words());
}
const sd::LongType* getPrimaryOffsets(OpaqueTadPack* pack) { return AsLongs(pack->offsets()); }
sd::LongType getNumberOfTads(OpaqueTadPack* pack) { return pack->count(); }
int getShapeInfoLength(OpaqueTadPack* pack) {
  return static_cast<int>(pack->shape().words().size());
}

sd::LongType getShapeCachedEntries() { return Counter(&Stats::shapes, &CacheStats::entries); }
sd::LongType getShapeCachedBytes() { return Counter(&Stats::shapes, &CacheStats::bytes); }
sd::LongType getShapePeakCachedEntries() {
  return Counter(&Stats::shapes, &CacheStats::peak_entries);
}
sd::LongType getShapePeakCachedBytes() { return Counter(&Stats::shapes, &CacheStats::peak_bytes); }
sd::LongType getTADCachedEntries() { return Counter(&Stats::tads, &CacheStats::entries); }
sd::LongType getTADCachedBytes() { return Counter(&Stats::tads, &CacheStats::bytes); }
sd::LongType getTADPeakCachedEntries() { return Counter(&Stats::tads, &CacheStats::peak_entries); }
sd::LongType getTADPeakCachedBytes() { return Counter(&Stats::tads, &CacheStats::peak_bytes); }

int lastErrorCode() { return last_code; }
const char* lastErrorMessage() { return last_code == 0 ? "" : last_message.c_str(); }
