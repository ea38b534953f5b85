#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/arena/layout.h"
#include "core/os/mutex.h"
#include "core/pool/arena.h"

namespace shapecache::internal {

// Allocates trie nodes. Readers may still be inside a node that is freed, so a free node is all
// empty links, the free list is kept outside the arena, and the memory never becomes anything else.
//
// Thread-safe, under one lock that is taken after a stripe's.
class NodePool {
 public:
  explicit NodePool(const Arena& arena) : arena_(arena), untouched_(arena.nodes()) {}

  // Fills `nodes` with empty nodes, or takes none and returns false.
  [[nodiscard]] bool Allocate(std::span<Node*> nodes) {
    if (nodes.empty()) return true;
    const MutexLock lock(mutex_);
    if (nodes.size() * sizeof(Node) > FreeBytes()) return false;
    for (Node*& node : nodes) {
      if (free_.empty()) {
        free_.push_back(OffsetAt(untouched_.begin));
        untouched_.begin += sizeof(Node);
      }
      node = &arena_.view().At<Node>(free_.back());
      free_.pop_back();
    }
    return true;
  }

  void Free(Node& node) {
    // A reader that comes late must not find a link here that is no longer kept up to date.
    for (Slot& slot : node.slots) {
      if (!slot.load().empty()) slot.store(Link());
    }
    const MutexLock lock(mutex_);
    free_.push_back(arena_.view().OffsetOf(&node));
  }

  [[nodiscard]] size_t used_bytes() const {
    const MutexLock lock(mutex_);
    return arena_.nodes().size() - FreeBytes();
  }

 private:
  [[nodiscard]] size_t FreeBytes() const SC_REQUIRES(mutex_) {
    return untouched_.size() + free_.size() * sizeof(Node);
  }

  const Arena& arena_;
  mutable Mutex mutex_;
  Range untouched_ SC_GUARDED_BY(mutex_);
  std::vector<Offset> free_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
