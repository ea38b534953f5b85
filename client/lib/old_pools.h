// Unmaps an old arena that a few handles would otherwise keep in memory as a whole. The arena must
// be frozen: its daemon has ended or has replaced it, so it never changes again.
//
// The handles' records are copied to private memory, which is then mapped over the arena in one
// step. So the records keep their addresses, and a thread that is reading one sees the same bytes.
//
// Invariants:
// 1. The arena is frozen, so a record that is to be copied stays intact even if its handle is
//    released meanwhile.
// 2. Every attachment to the arena is retired, and no lookup is in flight. By the argument in
//    hazard.h, the live handles' records are then the only ones that will ever be read again.
#pragma once

#include "client/lib/attachment.h"
#include "client/lib/process_lock.h"

namespace shapecache::internal {

// Replaces each old pool by copies of its held records, if PoolMapping::shrink_due is true and the
// copies are small enough. Returns whether it replaced any. `attachments` must be all of this
// process's attachments that are not released.
bool ShrinkOldPools(const Attachments& attachments) noexcept SC_REQUIRES(process_mutex);

}  // namespace shapecache::internal
