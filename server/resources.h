// Checks that the host has the resources that the daemon needs. This is done at start, because gRPC
// cannot cope with a later shortage: it hangs if it cannot start a thread, and aborts if it cannot
// allocate.
#pragma once

#include "server/config.h"

namespace shapecache::server {

// Lowers the caps in `config` that this process's limits cannot support, with a warning. Throws
// Error, which names the cause and the remedy, if the daemon cannot run at all. Call it while the
// process has only one thread.
void FitToHost(Config& config);

// Throws Error, which names the cause and the remedy, unless the host has room for a new pool of
// `limit` bytes. The new pool must fit beside the present one while the entries are copied. If it
// is larger, it must also fit on its own once it is full.
void RequireRoomToResize(const MemoryStats& present, uint64_t limit);

}  // namespace shapecache::server
