// Reduces the memory that threads take, and finds out how many this process may start. Call these
// while the process has only one thread.
#pragma once

#include <cstdint>

namespace shapecache::server {

inline constexpr uint64_t kSmallStackBytes = uint64_t{1} << 20;

// Gives later threads stacks of kSmallStackBytes, and makes them share one malloc arena. By default
// glibc reserves 8 MiB of address space for each thread's stack, and 64 MiB for its heap.
void MakeThreadsSmall();

// Tries to run `wanted` more threads at once, and returns how many started. They have all exited
// when it returns.
int CountStartableThreads(int wanted);

}  // namespace shapecache::server
