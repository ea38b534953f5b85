// What this process takes from the system, and what it is allowed.
#pragma once

#include <cstdint>
#include <optional>

namespace shapecache::server {

// Raises the soft limit on open files to the hard one, and returns the limit now in force.
uint64_t RaiseDescriptorLimit();

// The soft limit on address space in bytes, if there is one.
std::optional<uint64_t> AddressSpaceLimit();

// How much address space is in use.
uint64_t MappedBytes();

// Makes the heap hand large blocks back to the system. Left alone, glibc's learns from a burst of
// large messages to keep as much for good, in each thread.
void KeepHeapSmall();

// The lowest memory limit of this process's cgroup and of those above it, in cgroup v1 or v2.
std::optional<uint64_t> CgroupMemoryLimit();

}  // namespace shapecache::server
