// What the pool saves in real memory, as the kernel counts it.
//
// The measure is PSS: a process's resident pages, each divided by the number of its users. So a sum
// over processes counts shared memory once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "client/cli/replay/crew.h"
#include "client/cli/replay/workload.h"
#include "client/cli/rpc/endpoint.h"

namespace shapecache::cli {

// In bytes, while every worker holds an answer for every key.
struct Footprint {
  uint64_t shared_workers = 0;
  std::optional<uint64_t> daemon;  // Empty if it cannot be read.
  uint64_t private_workers = 0;
  Tally tally;  // Of the shared workers.

  [[nodiscard]] std::optional<uint64_t> shared() const {
    return daemon ? std::optional(*daemon + shared_workers) : std::nullopt;
  }
};

struct Comparison {
  Footprint footprint;
  uint64_t idle_workers = 0;  // As many workers that hold nothing: a part of both sides.
  // The fewest workers for which the pool takes less memory. Empty if no number is enough, or if
  // the daemon's PSS is unknown.
  std::optional<uint64_t> break_even;
};

// Throws Error(kInvalidArgument) if the private caches would not fit this machine's free memory.
void RequireRoomForPrivateCaches(const Workload& workload, size_t workers);

//  Throws as Crew does.
Comparison CompareFootprints(std::span<const text::Request> keys, size_t workers,
                             const Endpoint& endpoint);

}  // namespace shapecache::cli
