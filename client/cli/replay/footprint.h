// Measures how much real memory the pool saves, as the kernel counts it.
//
// The measure is PSS (proportional set size): a process's resident pages, each divided by the
// number of processes that map it. So a sum over processes counts shared memory once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "client/cli/replay/worker_group.h"
#include "client/cli/replay/workload.h"
#include "client/cli/rpc/endpoint.h"

namespace shapecache::cli {

// The PSS in bytes while every worker holds an entry for every key. It is measured once with
// workers that share the pool, and once with workers that each have a private cache.
struct Footprint {
  uint64_t shared_workers = 0;
  std::optional<uint64_t> daemon;  // Empty if it cannot be read.
  uint64_t private_workers = 0;
  Tally tally;  // The counts of the workers that share the pool.

  [[nodiscard]] std::optional<uint64_t> shared() const {
    return daemon ? std::optional(*daemon + shared_workers) : std::nullopt;
  }
};

struct Comparison {
  Footprint footprint;
  // The PSS of the same number of workers that hold nothing. Both sides include this baseline.
  uint64_t idle_workers = 0;
  // The fewest workers for which the pool takes less memory. Empty if no number is enough, or if
  // the daemon's PSS is unknown.
  std::optional<uint64_t> break_even;
};

// Throws Error(kInvalidArgument) if the private caches would not fit this machine's free memory.
void RequireRoomForPrivateCaches(const Workload& workload, size_t workers);

// Measures the workers' memory with the pool and with private caches. Throws WorkerFailed or
// Interrupted as WorkerGroup does, and Error if it cannot connect to the daemon.
Comparison CompareFootprints(std::span<const text::Request> keys, size_t workers,
                             const Endpoint& endpoint);

}  // namespace shapecache::cli
