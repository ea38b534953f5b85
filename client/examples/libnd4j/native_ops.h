// The cache entry points of libnd4j's NativeOps.h, served from the host's pool. The names and
// parameters are libnd4j's; the first few lines stand in for its types.
//
// Thread-safe. libnd4j keeps the pointers for ever and compares them, so every result is a pin.
// A call that fails returns null or 0, and sets the calling thread's last error.
#pragma once

#include <shapecache/client.h>

namespace sd {
using LongType = long long;  // NOLINT(google-runtime-int)
using Pointer = void*;
using DataType = shapecache::DType;  // The values are the same.
}  // namespace sd

using OpaqueConstantShapeBuffer = const shapecache::ShapeRef*;
using OpaqueTadPack = const shapecache::TadRef;

// Null `strides` mean dense ones. The ews is computed from the strides, not taken from the caller.
OpaqueConstantShapeBuffer shapeBufferEx(int rank, sd::LongType* shape, sd::LongType* strides,
                                        sd::DataType dtype, char order, sd::LongType ews,
                                        sd::LongType extras);
OpaqueConstantShapeBuffer cacheAndStoreShapeBuffer(sd::LongType* shape_info);
sd::Pointer getConstantShapeBufferPrimary(OpaqueConstantShapeBuffer buffer);

// Takes the words themselves. Late versions of libnd4j wrap them in an OpaqueDataBuffer.
OpaqueTadPack* tadOnlyShapeInfo(const sd::LongType* shape_info, sd::LongType* dimension,
                                sd::LongType dimension_length);
const sd::LongType* getPrimaryShapeInfo(OpaqueTadPack* pack);
const sd::LongType* getPrimaryOffsets(OpaqueTadPack* pack);
sd::LongType getNumberOfTads(OpaqueTadPack* pack);
int getShapeInfoLength(OpaqueTadPack* pack);

// A CPU backend has no device copies. One with a device keeps a DeviceMirror's copy for each pin.
inline sd::Pointer getConstantShapeBufferSpecial(OpaqueConstantShapeBuffer) { return nullptr; }
inline const sd::LongType* getSpecialShapeInfo(OpaqueTadPack*) { return nullptr; }
inline const sd::LongType* getSpecialOffsets(OpaqueTadPack*) { return nullptr; }

// These have nothing to free: callers may still use the pins, and the rest of the pool belongs to
// the host's other workers. The daemon's memory limit bounds it.
inline void deleteConstantShapeBuffer(OpaqueConstantShapeBuffer*) {}
inline void deleteTadPack(OpaqueTadPack*) {}
inline void clearShapeCache() {}
inline void clearTADCache() {}

// Of the whole pool. Each asks the daemon.
sd::LongType getShapeCachedEntries();
sd::LongType getShapeCachedBytes();
sd::LongType getShapePeakCachedEntries();
sd::LongType getShapePeakCachedBytes();
sd::LongType getTADCachedEntries();
sd::LongType getTADCachedBytes();
sd::LongType getTADPeakCachedEntries();
sd::LongType getTADPeakCachedBytes();

// Of this thread's latest call that can fail: 0 and "" if it did not.
int lastErrorCode();
const char* lastErrorMessage();
