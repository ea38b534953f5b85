// What the system allows this process.
#pragma once

#include <cstdint>
#include <optional>

namespace shapecache::server {

// Raises the soft limit on open files to the hard one, and returns the limit now in force.
uint64_t RaiseDescriptorLimit();

// The lowest memory limit of this process's cgroup and of those above it, in cgroup v1 or v2.
std::optional<uint64_t> CgroupMemoryLimit();

}  // namespace shapecache::server
