// Converts between the C API's opaque pointers and C++ objects. The opaque types are never defined:
// a pointer to one is really a pointer to a Client, a ShapeRef or a TadRef. So a pin, or a pack's
// shape, can be handed out by its own address, with no wrapper to allocate.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "shapecache.h"
#include "shapecache/client.h"

namespace shapecache::internal::c {

inline const Client* FromC(const shapecache_client* client) {
  return reinterpret_cast<const Client*>(client);
}
inline const ShapeRef* FromC(const shapecache_shape* shape) {
  return reinterpret_cast<const ShapeRef*>(shape);
}
inline const TadRef* FromC(const shapecache_tad* tad) {
  return reinterpret_cast<const TadRef*>(tad);
}

// These move an object to the heap. The C caller owns the result.
inline shapecache_client* MoveToC(Client client) {
  return reinterpret_cast<shapecache_client*>(new Client(std::move(client)));
}
inline shapecache_shape* MoveToC(ShapeRef shape) {
  return reinterpret_cast<shapecache_shape*>(new ShapeRef(std::move(shape)));
}
inline shapecache_tad* MoveToC(TadRef tad) {
  return reinterpret_cast<shapecache_tad*>(new TadRef(std::move(tad)));
}

// Moves all of the handles to the heap and stores them in `out`. If memory runs out, it throws and
// leaves `out` unchanged.
template <typename Handle, typename CHandle>
void MoveAllToC(std::vector<Handle> handles, CHandle** out) {
  std::vector<std::unique_ptr<Handle>> boxes;
  boxes.reserve(handles.size());
  for (Handle& handle : handles) boxes.push_back(std::make_unique<Handle>(std::move(handle)));
  for (std::unique_ptr<Handle>& box : boxes) *out++ = reinterpret_cast<CHandle*>(box.release());
}

// These hand out an object that the C caller must not release.
inline const shapecache_shape* LendToC(const ShapeRef& shape) {
  return reinterpret_cast<const shapecache_shape*>(&shape);
}
inline const shapecache_tad* LendToC(const TadRef& tad) {
  return reinterpret_cast<const shapecache_tad*>(&tad);
}

}  // namespace shapecache::internal::c
