#pragma once

namespace shapecache::internal {

// Returns whether `address` is the start of one of the per-rank lookup functions that GetOrCreate
// and GetOrCreateTad tail-call. PrintCallStack needs this to recognise their frames: they have no
// exported names, and the tail call leaves no frame of the library function that called them.
bool IsHitPathFunction(const void* address) noexcept;

}  // namespace shapecache::internal
