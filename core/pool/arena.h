#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arena/layout.h"
#include "core/arena/use_map.h"
#include "core/os/mapping.h"
#include "core/os/unique_fd.h"
#include "core/pool/range.h"

namespace shapecache::internal {

// Each trie has a stripe, with its own writer lock, for each value of a hash's top bits.
inline constexpr int kStripeBits = 8;

// The daemon's side of one generation's shared memory: the arena and its use map, which together
// fit the memory limit. This mapping of the arena is the only writable one there can ever be.
class Arena {
 public:
  Arena(uint64_t memory_limit, bool collide_hashes);

  [[nodiscard]] ArenaView view() const noexcept { return ArenaView(memory_.data()); }
  [[nodiscard]] UseMap uses() const noexcept { return UseMap(use_memory_.data()); }

  // To pass to workers.
  [[nodiscard]] int fd() const noexcept { return file_.get(); }
  [[nodiscard]] int use_map_fd() const noexcept { return use_file_.get(); }

  [[nodiscard]] size_t size() const noexcept { return memory_.size(); }
  // Where the trie's nodes and the records go.
  [[nodiscard]] Range heap() const noexcept { return {heap_begin_, size()}; }
  // The memory that its two files have taken so far.
  [[nodiscard]] size_t ResidentBytes() const noexcept;

 private:
  UniqueFd use_file_;
  Mapping use_memory_;
  UniqueFd file_;
  Mapping memory_;
  size_t heap_begin_ = 0;
};

}  // namespace shapecache::internal
