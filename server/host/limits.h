// What this process takes from the system, and what it is allowed.
#pragma once

#include <cstdint>
#include <optional>

namespace shapecache::server {

// Raises the soft limit on open files to the hard one, and returns the limit now in force.
uint64_t RaiseDescriptorLimit();

// A soft limit, and how much of it this process uses.
struct ByteLimit {
  uint64_t allowed = 0;
  uint64_t used = 0;
};

// These are `ulimit -v` and `ulimit -d`. Each returns nothing if there is no limit.
std::optional<ByteLimit> AddressSpaceLimit();
std::optional<ByteLimit> DataLimit();

// Makes the heap hand large blocks back to the system. Left alone, glibc's learns from a burst of
// large messages to keep as much for good, in each thread.
void KeepHeapSmall();

// Hands the heap's free pages back to the system.
void TrimHeap();

// The host's memory, as /proc/meminfo gives it.
struct HostMemory {
  uint64_t total = 0;
  uint64_t available = 0;
};
std::optional<HostMemory> ReadHostMemory();

// The lowest memory limit of this process's cgroup and of those above it, in cgroup v1 or v2.
std::optional<uint64_t> CgroupMemoryLimit();

}  // namespace shapecache::server
