#pragma once

#include <cstddef>
#include <cstdint>

#include "client/lib/process_lock.h"
#include "core/arena/layout.h"
#include "core/arena/use_map.h"
#include "core/os/mapping.h"

namespace shapecache::internal {

// One daemon's arena and use map, as one client sees them. If the client attaches to that daemon
// again, it keeps this mapping, so each entry keeps its address.
class PoolMapping {
 public:
  // Throws Error if one more pool of `size` would crowd the program out of its address space. The
  // pool that it replaces, if there is one, does not count, or no restart could be followed.
  static void RequireAddressSpace(size_t size, const PoolMapping* replaced)
      SC_REQUIRES(process_mutex);

  // Throws Error if the pool cannot be mapped.
  PoolMapping(int arena_fd, int use_map_fd, uint64_t generation);
  PoolMapping(const PoolMapping&) = delete;
  PoolMapping& operator=(const PoolMapping&) = delete;
  ~PoolMapping();

  [[nodiscard]] ArenaView arena() const noexcept { return ArenaView(arena_.data()); }
  [[nodiscard]] UseMap uses() const noexcept { return UseMap(uses_.data()); }
  [[nodiscard]] size_t arena_size() const noexcept { return arena_.size(); }
  [[nodiscard]] uint64_t generation() const noexcept { return generation_; }

  // After the last user, zeros take the arena's place. So its memory is freed, and a lookup that is
  // still in flight just misses.
  void AddUser() noexcept SC_REQUIRES(process_mutex);
  void RemoveUser() noexcept SC_REQUIRES(process_mutex);
  [[nodiscard]] int users() const noexcept SC_REQUIRES(process_mutex) { return users_; }

 private:
  Mapping arena_;
  Mapping uses_;
  const uint64_t generation_;
  int users_ SC_GUARDED_BY(process_mutex) = 0;
};

}  // namespace shapecache::internal
