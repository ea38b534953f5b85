// The cache entry points of libnd4j's NativeOps.h, served from the host's pool. The names and
// parameters are libnd4j's; the first few lines stand in for its types.
//
// Thread-safe. libnd4j keeps the pointers for ever and compares them, so every result is a pin
// (Client::Pin), which is never released. A call that fails returns null or 0, and sets the calling
// thread's last error.
#pragma once

#include <shapecache/client.h>

namespace sd {
using LongType = long long;  // NOLINT(google-runtime-int)
using Pointer = void*;
using DataType = shapecache::DType;  // The values are the same.
}  // namespace sd

using OpaqueConstantShapeBuffer = const shapecache::ShapeRef*;
using OpaqueTadPack = const shapecache::TadRef;

// If `strides` is null, the shape is dense. `ews`, the element-wise stride, is ignored, and is
// computed from the strides instead.
OpaqueConstantShapeBuffer shapeBufferEx(int rank, sd::LongType* shape, sd::LongType* strides,
                                        sd::DataType dtype, char order, sd::LongType ews,
                                        sd::LongType extras);
OpaqueConstantShapeBuffer cacheAndStoreShapeBuffer(sd::LongType* shape_info);
sd::Pointer getConstantShapeBufferPrimary(OpaqueConstantShapeBuffer buffer);

// Takes the shapeInfo words directly. Recent versions of libnd4j wrap them in an OpaqueDataBuffer.
OpaqueTadPack* tadOnlyShapeInfo(const sd::LongType* shape_info, sd::LongType* dimension,
                                sd::LongType dimension_length);
const sd::LongType* getPrimaryShapeInfo(OpaqueTadPack* pack);
const sd::LongType* getPrimaryOffsets(OpaqueTadPack* pack);
sd::LongType getNumberOfTads(OpaqueTadPack* pack);
int getShapeInfoLength(OpaqueTadPack* pack);

// A CPU backend has no device copies, so these return null. A backend with a device would keep a
// DeviceMirror copy for each pin.
inline sd::Pointer getConstantShapeBufferSpecial(OpaqueConstantShapeBuffer) { return nullptr; }
inline const sd::LongType* getSpecialShapeInfo(OpaqueTadPack*) { return nullptr; }
inline const sd::LongType* getSpecialOffsets(OpaqueTadPack*) { return nullptr; }

// These have nothing to free: callers may still use the pins, and the rest of the pool belongs to
// the host's other workers. The daemon's memory limit bounds the pool's size.
inline void deleteConstantShapeBuffer(OpaqueConstantShapeBuffer*) {}
inline void deleteTadPack(OpaqueTadPack*) {}
inline void clearShapeCache() {}
inline void clearTADCache() {}

// These report on the host's whole pool. Each makes a round trip to the daemon.
sd::LongType getShapeCachedEntries();
sd::LongType getShapeCachedBytes();
sd::LongType getShapePeakCachedEntries();
sd::LongType getShapePeakCachedBytes();
sd::LongType getTADCachedEntries();
sd::LongType getTADCachedBytes();
sd::LongType getTADPeakCachedEntries();
sd::LongType getTADPeakCachedBytes();

// These describe this thread's latest call that can fail. They return 0 and "" if it succeeded.
int lastErrorCode();
const char* lastErrorMessage();
