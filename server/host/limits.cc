#include "server/host/limits.h"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include "core/os/unique_fd.h"
#include "server/host/process_usage.h"

namespace shapecache::server {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

// A container may see its own group at `mount` and nothing at `group`; the walk up covers that too.
uint64_t LowestLimit(const fs::path& mount, const fs::path& group, const char* file) {
  uint64_t lowest = kUnlimited;
  for (fs::path level = group.relative_path();; level = level.parent_path()) {
    uint64_t limit = 0;
    if (std::ifstream(mount / level / file) >> limit) lowest = std::min(lowest, limit);
    if (level.empty()) return lowest;
  }
}

std::optional<ByteLimit> LimitOn(int resource, uint64_t MemoryUsage::*used) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return ByteLimit{.allowed = limit.rlim_cur, .used = ReadMemoryUsage().*used};
}

}  // namespace

uint64_t RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) internal::ThrowErrno("cannot read RLIMIT_NOFILE");
  const rlimit raised{.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

std::optional<ByteLimit> AddressSpaceLimit() {
  return LimitOn(RLIMIT_AS, &MemoryUsage::virtual_bytes);
}

std::optional<ByteLimit> DataLimit() { return LimitOn(RLIMIT_DATA, &MemoryUsage::data_bytes); }

void KeepHeapSmall() {
#ifdef __GLIBC__
  // NOLINTBEGIN(concurrency-mt-unsafe): called before any thread starts.
  mallopt(M_MMAP_THRESHOLD, 512 << 10);
  mallopt(M_TRIM_THRESHOLD, 1 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
#endif
}

void TrimHeap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::optional<HostMemory> ReadHostMemory() {
  HostMemory memory;
  std::ifstream file("/proc/meminfo");
  uint64_t kib = 0;
  for (std::string label, unit; file >> label >> kib >> unit;) {
    if (label == "MemTotal:") memory.total = kib << 10;
    if (label == "MemAvailable:") return HostMemory{memory.total, kib << 10};
  }
  return std::nullopt;
}

std::optional<uint64_t> CgroupMemoryLimit() {
  uint64_t lowest = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, group)) {
    if (controllers.empty()) {
      lowest = std::min(lowest, LowestLimit("/sys/fs/cgroup", group, "memory.max"));
    } else if (controllers == "memory") {
      lowest =
          std::min(lowest, LowestLimit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return lowest == kUnlimited ? std::nullopt : std::optional(lowest);
}

}  // namespace shapecache::server
