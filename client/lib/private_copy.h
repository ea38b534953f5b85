#pragma once

#include <cstddef>

#include "client/lib/hold.h"
#include "core/shape/key.h"

namespace shapecache::internal {

// Builds the answer to a valid key in this process's own memory: one allocation with the hold and
// the records, in the arena's format.
Held MakePrivateCopy(const Key& key);
void FreePrivateCopy(Hold& hold) noexcept;

// The size of that allocation.
size_t PrivateCopyBytes(const Record& record) noexcept;

}  // namespace shapecache::internal
