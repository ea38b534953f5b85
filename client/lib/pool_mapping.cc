#include "client/lib/pool_mapping.h"

#include <sys/resource.h>

#include <atomic>
#include <exception>
#include <string>

#include "core/text/byte_size.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

// Of all arenas, and of the zeros that have taken the place of some.
constinit std::atomic<size_t> bytes_mapped = 0;

}  // namespace

void PoolMapping::RequireAddressSpace(size_t size, const PoolMapping* replaced) {
  const size_t others = bytes_mapped - (replaced != nullptr ? replaced->arena_size() : 0);
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  if (others + size <= limit.rlim_cur / 4) return;
  const std::string beside =
      others == 0 ? "" : ", with the " + text::FormatByteSize(others) + " that are mapped already,";
  throw Error(ErrorCode::kExhausted,
              "the pool of " + text::FormatByteSize(size) + beside +
                  " would take over a quarter of this process's address space of " +
                  text::FormatByteSize(limit.rlim_cur) +
                  ": raise `ulimit -v`, or lower the daemon's --memory-limit");
}

PoolMapping::PoolMapping(int arena_fd, int use_map_fd, uint64_t generation)
    : arena_(Mapping::Unlocked(arena_fd, SealedFileSize(arena_fd), Access::kRead)),
      uses_(Mapping::Unlocked(use_map_fd, SealedFileSize(use_map_fd), Access::kReadWrite)),
      generation_(generation) {
  bytes_mapped += arena_size();
}

PoolMapping::~PoolMapping() { bytes_mapped -= arena_size(); }

void PoolMapping::RemoveUser() noexcept try {
  if (--users_ > 0) return;
  uses_ = {};
  arena_.ReplaceWithZeros(Access::kRead);
} catch (const std::exception&) {
  // The arena then stays until the destructor, which costs only memory.
}

}  // namespace shapecache::internal
