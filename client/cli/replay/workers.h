// What a worker process does. Each kind waits at its crew's gate once.
#pragma once

#include <cstdint>
#include <span>

#include "client/cli/replay/crew.h"
#include "client/cli/replay/workload.h"
#include "client/cli/rpc/endpoint.h"

namespace shapecache::cli {

// Attaches, waits at the gate, and then makes the workload's lookups `repeat` times. An answer is
// checked in full, with the clock stopped, unless it is the one last checked for its key.
void ReplayLookups(const Workload& workload, uint64_t repeat, const Endpoint& endpoint,
                   Crew::Worker& worker);

// These two wait at the gate while they hold, and have read, an answer for every key.
void HoldShared(std::span<const text::Request> keys, const Endpoint& endpoint,
                Crew::Worker& worker);
// As libnd4j keeps them: each shape once, and one table for each pack.
void HoldPrivate(std::span<const text::Request> keys, Crew::Worker& worker);

}  // namespace shapecache::cli
