// What this process has taken from the system so far.
#pragma once

#include <cstdint>

namespace shapecache::server {

struct MemoryUsage {
  uint64_t virtual_bytes = 0;
  uint64_t resident_bytes = 0;
  uint64_t data_bytes = 0;  // What `ulimit -d` counts, and the main stack.
};
MemoryUsage ReadMemoryUsage();

double CpuSeconds();
uint64_t OpenDescriptors();
uint64_t RunningThreads();

}  // namespace shapecache::server
