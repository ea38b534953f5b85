// The functions that replay's worker processes run. Each waits once at the gate, WorkerGroup's
// barrier.
#pragma once

#include <cstdint>
#include <span>

#include "client/cli/replay/worker_group.h"
#include "client/cli/replay/workload.h"
#include "client/cli/rpc/endpoint.h"

namespace shapecache::cli {

// Connects to the daemon, waits at the gate, and then makes the workload's lookups `repeat` times.
// It checks each answer in full, with the clock stopped, unless it seems to be the same answer that
// it last checked for that key.
void ReplayLookups(const Workload& workload, uint64_t repeat, const Endpoint& endpoint,
                   WorkerGroup::Worker& worker);

// These two get and touch an entry for every key, and keep them all while they wait at the gate, so
// that the parent can measure their memory. HoldShared gets the entries from the pool.
void HoldShared(std::span<const text::Request> keys, const Endpoint& endpoint,
                WorkerGroup::Worker& worker);
// Builds the entries privately, as libnd4j does: each shape once, and one table for each pack.
void HoldPrivate(std::span<const text::Request> keys, WorkerGroup::Worker& worker);

}  // namespace shapecache::cli
