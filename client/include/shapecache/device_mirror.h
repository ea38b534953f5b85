#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "shapecache/export.h"
#include "shapecache/handles.h"

namespace shapecache {

// Copies of shapes and offset tables in device memory: libnd4j's "special" and "platform" buffers.
// One per process is enough.
//
// There is one copy per (id, device). Its first user uploads it, while others who want the same
// copy wait, and it is freed when its last user lets go. A copy outlives the handle that it was
// made from, and the mirror.
//
// Thread-safe. `upload` and `free` run on the users' threads, and in parallel for different copies.
// Like a device's own context, a mirror and its copies must not be used in a forked child.
class SHAPECACHE_EXPORT DeviceMirror {
 public:
  // Returns the device address of a new copy, and has finished reading `values` by then. It fails
  // by throwing, or by returning null, which the user sees as Error(kExhausted).
  using Upload = std::function<void*(int device, std::span<const int64_t> values)>;
  // Must not throw.
  using Free = std::function<void(int device, void* address)>;

  DeviceMirror(Upload upload, Free free);

  // The device address of the shape's words. For a pack's shape, pass `pack.shape()`.
  [[nodiscard]] std::shared_ptr<const void> Words(const ShapeRef& shape, int device) const;
  // The device address of the pack's offsets, or null if it has none.
  [[nodiscard]] std::shared_ptr<const void> Offsets(const TadRef& pack, int device) const;

 private:
  class Copies;

  std::shared_ptr<Copies> copies_;
};

}  // namespace shapecache
