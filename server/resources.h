// What the daemon needs of its host. It is checked at start, because gRPC cannot cope with a later
// shortage: it hangs if it could not start a thread, and aborts if it cannot allocate.
#pragma once

#include "server/config.h"

namespace shapecache::server {

// Lowers the caps in `config` that this process's limits cannot support, with a warning. Throws
// Error, which names the cause and the remedy, if the daemon cannot run at all. Call it from the
// process's only thread.
void FitToHost(Config& config);

// Throws Error, which names the cause and the remedy, unless the host has room for a pool of
// `limit`: beside the present one while the entries are copied, and later when it is full.
void RequireRoomToResize(const MemoryStats& present, uint64_t limit);

}  // namespace shapecache::server
