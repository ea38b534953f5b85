#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "shapecache/export.h"
#include "shapecache/handles.h"

namespace shapecache {

// Keeps copies of shapes and offset tables in the memory of devices such as GPUs. libnd4j calls
// these its "special" and "platform" buffers. One mirror per process is enough.
//
// There is one copy per entry id and device. The first caller that wants it uploads it, while other
// callers that want the same copy wait. It is freed when the last shared_ptr to it is destroyed, so
// it may outlive both the mirror and the handle that it was made from.
//
// Thread-safe. `upload` and `free` run on the callers' threads, and in parallel for different
// copies. Like a device's own context, a mirror and its copies must not be used in a forked child.
class SHAPECACHE_EXPORT DeviceMirror {
 public:
  // Copies `values` to the device and returns their address there. It must have finished reading
  // `values` when it returns. To fail, it throws, or returns null, which makes the mirror throw
  // Error(kExhausted).
  using Upload = std::function<void*(int device, std::span<const int64_t> values)>;
  // Frees an address that Upload returned. It must not throw.
  using Free = std::function<void(int device, void* address)>;

  DeviceMirror(Upload upload, Free free);

  // Returns the device address of the shape's words. For a pack's shape, pass `pack.shape()`.
  [[nodiscard]] std::shared_ptr<const void> Words(const ShapeRef& shape, int device) const;
  // Returns the device address of the pack's offsets, or null if the pack has no sub-tensors.
  [[nodiscard]] std::shared_ptr<const void> Offsets(const TadRef& pack, int device) const;

 private:
  class Copies;

  std::shared_ptr<Copies> copies_;
};

}  // namespace shapecache
