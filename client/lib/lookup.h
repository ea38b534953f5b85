// For language bindings, which must know whether a call can block before they make it.
#pragma once

#include "shapecache/client.h"

namespace shapecache::internal {

// A plain hit, or an empty handle where GetOrCreate has more to do. Never waits.
ShapeRef TryHit(const Client& client, RawWords shape) noexcept;
TadRef TryHitTad(const Client& client, RawWords shape, Int64s dims, bool keep_dims) noexcept;

}  // namespace shapecache::internal
