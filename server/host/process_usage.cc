#include "server/host/process_usage.h"

#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <system_error>

namespace shapecache::server {
namespace {

// 0 if there is no descriptor left to read it with.
uint64_t EntriesIn(const char* directory) {
  std::error_code unreadable;
  return std::distance(std::filesystem::directory_iterator(directory, unreadable), {});
}

}  // namespace

MemoryUsage ReadMemoryUsage() {
  MemoryUsage pages;
  uint64_t other = 0;
  std::ifstream("/proc/self/statm") >> pages.virtual_bytes >> pages.resident_bytes >> other >>
      other >> other >> pages.data_bytes;
  const uint64_t page = getpagesize();
  return {pages.virtual_bytes * page, pages.resident_bytes * page, pages.data_bytes * page};
}

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

uint64_t OpenDescriptors() { return EntriesIn("/proc/self/fd"); }

uint64_t RunningThreads() { return EntriesIn("/proc/self/task"); }

}  // namespace shapecache::server
