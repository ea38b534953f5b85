// Reads and adjusts the limits on this process's resources.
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

// These read `ulimit -v` and `ulimit -d`. Each returns nullopt if there is no limit.
std::optional<ByteLimit> AddressSpaceLimit();
std::optional<ByteLimit> DataLimit();

// Makes malloc return large freed blocks to the system. By default, glibc raises its thresholds
// after a burst of large messages, and each thread's heap then keeps that much memory for good.
// Call it before any thread starts.
void KeepHeapSmall();

// Hands the heap's free pages back to the system.
void TrimHeap();

// The host's memory, as /proc/meminfo gives it.
struct HostMemory {
  uint64_t total = 0;
  uint64_t available = 0;
};
std::optional<HostMemory> ReadHostMemory();

// Returns the lowest memory limit of this process's cgroup and its ancestors, in cgroup v1 or v2,
// or nullopt if it finds none.
std::optional<uint64_t> CgroupMemoryLimit();

}  // namespace shapecache::server
