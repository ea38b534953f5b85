#include "client/lib/pool_mapping.h"

#include <sys/resource.h>

#include <exception>

#include "core/text/byte_size.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

Mapping MapArena(int fd) {
  const size_t size = SealedFileSize(fd);
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  if (size > limit.rlim_cur / 4) {
    throw Error(ErrorCode::kExhausted,
                "the pool of " + text::FormatByteSize(size) +
                    " would take over a quarter of this process's address space of " +
                    text::FormatByteSize(limit.rlim_cur) +
                    ": raise `ulimit -v`, or lower the daemon's --memory-limit");
  }
  return Mapping::Unlocked(fd, size, Access::kRead);
}

}  // namespace

PoolMapping::PoolMapping(int arena_fd, int use_map_fd, uint64_t generation)
    : arena_(MapArena(arena_fd)),
      uses_(Mapping::Unlocked(use_map_fd, SealedFileSize(use_map_fd), Access::kReadWrite)),
      generation_(generation) {}

void PoolMapping::RemoveUser() noexcept try {
  if (--users_ > 0) return;
  uses_ = {};
  arena_.ReplaceWithZeros(Access::kRead);
} catch (const std::exception&) {
  // The arena then stays until the destructor, which costs only memory.
}

}  // namespace shapecache::internal
