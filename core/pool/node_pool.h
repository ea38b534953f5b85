#pragma once

#include <cstddef>
#include <new>
#include <optional>
#include <span>
#include <vector>

#include "core/arena/layout.h"
#include "core/os/mutex.h"
#include "core/pool/arena.h"
#include "core/pool/store.h"

namespace shapecache::internal {

// Allocates trie nodes. A reader may still be inside a node that has been freed. So a free node has
// only empty links, the free list is kept outside the arena, and a node's memory is never reused
// for anything but a node.
//
// Thread-safe. Its lock is taken after a stripe's lock and before the store's.
class NodePool {
 public:
  NodePool(const Arena& arena, Store& store) : arena_(arena), store_(store) {}

  // Fills `nodes` with pointers to empty nodes. If there are too few, it takes none and returns
  // false.
  [[nodiscard]] bool Allocate(std::span<Node*> nodes) {
    if (nodes.empty()) return true;
    const MutexLock lock(mutex_);
    if (!EnsureFree(nodes.size())) return false;
    for (Node*& node : nodes) {
      node = &arena_.view().At<Node>(free_.back());
      free_.pop_back();
    }
    return true;
  }

  // Whether `count` nodes can be allocated without eviction. It may take memory from the heap for
  // them.
  [[nodiscard]] bool CanAllocate(size_t count) {
    const MutexLock lock(mutex_);
    return EnsureFree(count);
  }

  void Free(Node& node) {
    // Clear the links, so that a late reader cannot follow one that sweeps no longer mark.
    for (Slot& slot : node.slots) {
      if (!slot.load().empty()) slot.store(Link());
    }
    const MutexLock lock(mutex_);
    free_.push_back(arena_.view().OffsetOf(&node));
  }

  [[nodiscard]] size_t used_bytes() const {
    const MutexLock lock(mutex_);
    return (count_ - free_.size()) * sizeof(Node);
  }

 private:
  // Takes memory from the heap until `count` nodes are free. Returns false if the heap has no room.
  bool EnsureFree(size_t count) SC_REQUIRES(mutex_) {
    while (free_.size() < count) {
      const std::optional<Range> chunk = Store::Access(store_)->placement.AllocateNodeChunk();
      if (!chunk) return false;
      for (size_t at = chunk->begin; at < chunk->end; at += sizeof(Node)) {
        new (&arena_.view().At<Node>(OffsetAt(at))) Node{};
        free_.push_back(OffsetAt(at));
        ++count_;
      }
    }
    return true;
  }

  const Arena& arena_;
  Store& store_;
  mutable Mutex mutex_;
  size_t count_ SC_GUARDED_BY(mutex_) = 0;
  std::vector<Offset> free_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
