#include "server/host/limits.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include "core/os/unique_fd.h"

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

std::optional<ByteLimit> LimitOn(int resource, int statm_column) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  std::ifstream statm("/proc/self/statm");
  uint64_t pages = 0;
  for (int column = 0; column <= statm_column; ++column) statm >> pages;
  return ByteLimit{.allowed = limit.rlim_cur, .used = pages * getpagesize()};
}

}  // namespace

uint64_t RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) internal::ThrowErrno("cannot read RLIMIT_NOFILE");
  const rlimit raised{.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

std::optional<ByteLimit> AddressSpaceLimit() { return LimitOn(RLIMIT_AS, /*statm_column=*/0); }

std::optional<ByteLimit> DataLimit() { return LimitOn(RLIMIT_DATA, /*statm_column=*/5); }

void KeepHeapSmall() {
#ifdef __GLIBC__
  // NOLINTBEGIN(concurrency-mt-unsafe): called before any thread starts.
  mallopt(M_MMAP_THRESHOLD, 512 << 10);
  mallopt(M_TRIM_THRESHOLD, 1 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
#endif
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
