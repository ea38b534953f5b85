// What threads cost, and how many this process may have. Call these from its only thread.
#pragma once

#include <cstdint>

namespace shapecache::server {

inline constexpr uint64_t kSmallStackBytes = uint64_t{1} << 20;

// Gives later threads small stacks, and one heap between them. By default glibc reserves 8 MiB of
// address space for each thread's stack, and 64 MiB for its heap.
void MakeThreadsSmall();

// Tries to run `wanted` further threads at once, and returns how many started. They are gone by
// then.
int CountStartableThreads(int wanted);

}  // namespace shapecache::server
