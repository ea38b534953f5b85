#pragma once

namespace shapecache::internal {

// Whether a function that starts at `address` is one to which GetOrCreate or GetOrCreateTad jumps.
// Those have no names, and leave no frame of their caller on the stack.
bool IsHitPathFunction(const void* address) noexcept;

}  // namespace shapecache::internal
