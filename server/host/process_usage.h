// Measures this process's use of memory, CPU time, descriptors and threads.
#pragma once

#include <cstdint>

namespace shapecache::server {

struct MemoryUsage {
  uint64_t virtual_bytes = 0;
  uint64_t resident_bytes = 0;
  uint64_t data_bytes = 0;  // The memory that `ulimit -d` counts, plus the main stack.
};
MemoryUsage ReadMemoryUsage();

double CpuSeconds();
uint64_t OpenDescriptors();
uint64_t RunningThreads();

}  // namespace shapecache::server
