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

// One client's mapping of a pool: the read-only arena, which has the records, and the use map, in
// which clients mark the records that they use. If the client attaches to the same pool again, it
// keeps this mapping, so each entry keeps its address.
class PoolMapping {
 public:
  // Throws Error if mapping one more pool of `size` bytes would take too much of the address space
  // that `ulimit -v` allows. `replaced` is the pool that the new one replaces, or null. It is not
  // counted, since a client near the limit could otherwise never attach to a restarted daemon.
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

  // A user is an attachment. Each one passes in its lifeline: a pipe that the daemon hangs up when
  // the pool is frozen, and only then. When the last user is removed, zero pages are mapped over
  // the arena. That frees its memory, and a lookup that is still in flight just misses.
  void AddUser(UniqueFd lifeline) noexcept SC_REQUIRES(process_mutex);
  void RemoveUser() noexcept SC_REQUIRES(process_mutex);
  [[nodiscard]] int users() const noexcept SC_REQUIRES(process_mutex) { return users_; }

  // Returns whether the arena is known never to change again, because its daemon has ended or has
  // replaced it.
  [[nodiscard]] bool IsFrozen() noexcept SC_REQUIRES(process_mutex);
  // Call this before asking a daemon for a new attachment. All lifelines of a pool have the same
  // inode. If the program has closed ours and a new one arrived under the same number, CheckedFd
  // would mistake it for ours.
  void ForgetLifelineIfClosed() noexcept SC_REQUIRES(process_mutex) {
    std::ignore = lifeline_.Get();
  }

  // The rest is for a pool that only old handles use. See old_pools.h.

  // Notes that a handle was released, so shrinking is worth trying again.
  void NoteRelease() noexcept SC_REQUIRES(process_mutex) { may_shrink_ = true; }
  [[nodiscard]] bool shrink_due() const noexcept SC_REQUIRES(process_mutex) {
    return frozen_ && may_shrink_ && Clock::now() >= next_shrink_;
  }
  void PutOffShrinking(Clock::time_point until) noexcept SC_REQUIRES(process_mutex) {
    next_shrink_ = until;
  }
  // Maps a private copy of `records` over the arena, if that saves enough memory, and returns
  // whether it did. No thread may be reading any other record.
  bool ShrinkTo(std::span<const Offset> records) SC_REQUIRES(process_mutex);

  [[nodiscard]] bool is_copy() const noexcept SC_REQUIRES(process_mutex) { return is_copy_; }
  // Returns how much memory this mapping keeps in use. It measures that once and caches the result.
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
