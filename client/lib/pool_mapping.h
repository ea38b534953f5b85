#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>

#include "client/lib/checked_fd.h"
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
  // Each user brings a lifeline: a pipe that hangs up when the pool is frozen, and only then.
  void AddUser(UniqueFd lifeline) noexcept SC_REQUIRES(process_mutex);
  void RemoveUser() noexcept SC_REQUIRES(process_mutex);
  [[nodiscard]] int users() const noexcept SC_REQUIRES(process_mutex) { return users_; }

  // Whether the arena is known never to change again: its daemon has ended, or has replaced it.
  [[nodiscard]] bool IsFrozen() noexcept SC_REQUIRES(process_mutex);
  // Call before asking a daemon for a new attachment. All its lifelines are one pipe, so a new one
  // at the number of one that the program has closed would pass for that one.
  void ForgetLifelineIfClosed() noexcept SC_REQUIRES(process_mutex) {
    std::ignore = lifeline_.Get();
  }

  // The rest is for a pool that only old handles use. See old_pools.h.

  // Says that the handles may need less of it than they did.
  void NoteRelease() noexcept SC_REQUIRES(process_mutex) { may_shrink_ = true; }
  [[nodiscard]] bool shrink_due() const noexcept SC_REQUIRES(process_mutex) {
    return frozen_ && may_shrink_ && Clock::now() >= next_shrink_;
  }
  void PutOffShrinking(Clock::time_point until) noexcept SC_REQUIRES(process_mutex) {
    next_shrink_ = until;
  }
  // Puts a private copy of these records in the arena's place, if that saves enough memory. Returns
  // whether it did. Nobody may be reading any other record.
  bool ShrinkTo(std::span<const Offset> records) SC_REQUIRES(process_mutex);

  [[nodiscard]] bool is_copy() const noexcept SC_REQUIRES(process_mutex) { return is_copy_; }
  // The memory that this mapping keeps in use. It is measured once.
  [[nodiscard]] size_t ResidentBytes() noexcept SC_REQUIRES(process_mutex);

 private:
  Mapping arena_;
  Mapping uses_;
  const uint64_t generation_;
  int users_ SC_GUARDED_BY(process_mutex) = 0;
  CheckedFd lifeline_ SC_GUARDED_BY(process_mutex);
  bool frozen_ SC_GUARDED_BY(process_mutex) = false;
  bool may_shrink_ SC_GUARDED_BY(process_mutex) = true;
  Clock::time_point next_shrink_ SC_GUARDED_BY(process_mutex);
  bool is_copy_ SC_GUARDED_BY(process_mutex) = false;
  std::optional<size_t> resident_bytes_ SC_GUARDED_BY(process_mutex);
};

}  // namespace shapecache::internal
