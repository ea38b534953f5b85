// Lets go of a frozen arena that a few handles would otherwise keep in memory, whole.
//
// The handles' records are copied to private memory, which then takes the arena's place in one
// step. So they keep their addresses, and a thread that reads one meanwhile sees the same bytes.
//
// Invariants:
// 1. The arena is frozen, so a record that is listed stays whole even if its handle is released.
// 2. Every attachment to it is retired, and no lookup is in flight. By the argument of hazard.h,
//    the list then has every record that will ever be read again.
#pragma once

#include "client/lib/attachment.h"
#include "client/lib/process_lock.h"

namespace shapecache::internal {

// `attachments` are all of this process's that are not released. Returns whether a pool has shrunk.
bool ShrinkOldPools(const Attachments& attachments) noexcept SC_REQUIRES(process_mutex);

}  // namespace shapecache::internal
