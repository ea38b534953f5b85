#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arena/layout.h"
#include "core/arena/use_map.h"
#include "core/os/mapping.h"
#include "core/os/unique_fd.h"
#include "core/pool/range.h"

namespace shapecache::internal {

// The top kStripeBits bits of a hash choose a stripe: a part of a trie with its own writer lock.
inline constexpr int kStripeBits = 8;

// Creates and owns the shared memory of one pool: the arena and its use map, which together fit the
// memory limit. The arena is sealed, so this is the only writable mapping that it can ever have.
class Arena {
 public:
  Arena(uint64_t memory_limit, bool collide_hashes);

  [[nodiscard]] ArenaView view() const noexcept { return ArenaView(memory_.data()); }
  [[nodiscard]] UseMap uses() const noexcept { return UseMap(use_memory_.data()); }

  // The daemon sends these two descriptors to each worker.
  [[nodiscard]] int fd() const noexcept { return file_.get(); }
  [[nodiscard]] int use_map_fd() const noexcept { return use_file_.get(); }

  [[nodiscard]] size_t size() const noexcept { return memory_.size(); }
  // The part of the arena that holds trie nodes and records.
  [[nodiscard]] Range heap() const noexcept { return {heap_begin_, size()}; }
  // Returns how much memory the kernel has allocated for the two files so far.
  [[nodiscard]] size_t ResidentBytes() const noexcept;

 private:
  UniqueFd use_file_;
  Mapping use_memory_;
  UniqueFd file_;
  Mapping memory_;
  size_t heap_begin_ = 0;
};

}  // namespace shapecache::internal
