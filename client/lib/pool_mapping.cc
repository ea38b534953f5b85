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
// Of the arenas alone.
constinit size_t bytes_in_use SC_GUARDED_BY(process_mutex) = 0;

void RequireAtMost(const char* fraction, size_t allowed, size_t others, size_t size, size_t limit) {
  if (others + size <= allowed) return;
  const std::string beside =
      others == 0 ? "" : ", with the " + text::FormatByteSize(others) + " that are mapped already,";
  throw Error(ErrorCode::kExhausted,
              "the pool of " + text::FormatByteSize(size) + beside + " would take over " +
                  fraction + " of this process's address space of " + text::FormatByteSize(limit) +
                  ": raise `ulimit -v`, or lower the daemon's --memory-limit");
}

}  // namespace

void PoolMapping::RequireAddressSpace(size_t size, const PoolMapping* replaced) {
  const size_t leaving = replaced != nullptr ? replaced->arena_size() : 0;
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  const size_t all = limit.rlim_cur;
  RequireAtMost("a quarter", all / 4, bytes_in_use - leaving, size, all);
  // An idle thread keeps the addresses of the pool that it used last, maybe for ever.
  RequireAtMost("half", all / 2, bytes_mapped - leaving, size, all);
}

PoolMapping::PoolMapping(int arena_fd, int use_map_fd, uint64_t generation)
    : arena_(Mapping::Unlocked(arena_fd, SealedFileSize(arena_fd), Access::kRead)
                 .AlignedForHugePages()),
      uses_(Mapping::Unlocked(use_map_fd, SealedFileSize(use_map_fd), Access::kReadWrite)),
      generation_(generation) {
  bytes_mapped += arena_size();
}

PoolMapping::~PoolMapping() { bytes_mapped -= arena_size(); }

void PoolMapping::AddUser() noexcept {
  if (users_++ == 0) bytes_in_use += arena_size();
}

void PoolMapping::RemoveUser() noexcept try {
  if (--users_ > 0) return;
  bytes_in_use -= arena_size();
  uses_ = {};
  arena_.ReplaceWithZeros(Access::kRead);
} catch (const std::exception&) {
  // The arena then stays until the destructor, which costs only memory.
}

}  // namespace shapecache::internal
