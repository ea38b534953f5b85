#pragma once

#include <sys/types.h>

#include <cerrno>
#include <chrono>
#include <ctime>
#include <system_error>

namespace shapecache::bench {

// Reads a CPU-time clock, which counts the time in the kernel too.
inline std::chrono::nanoseconds CpuTime(clockid_t clock) {
  timespec now{};
  if (clock_gettime(clock, &now) != 0) {
    throw std::system_error(errno, std::generic_category(), "clock_gettime");
  }
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

// The clock of all the threads of a process.
inline clockid_t CpuClockOf(pid_t pid) {
  clockid_t clock{};
  if (const int error = clock_getcpuclockid(pid, &clock); error != 0) {
    throw std::system_error(error, std::generic_category(), "clock_getcpuclockid");
  }
  return clock;
}

}  // namespace shapecache::bench
