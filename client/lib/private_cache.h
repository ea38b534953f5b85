#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <unordered_map>

#include "client/lib/hold.h"
#include "core/shape/key.h"

namespace shapecache::internal {

// Recent private copies, so that a client without a pool does not rebuild a table on every call.
// Small and large copies have a budget each, so neither flushes the other. Least recently used
// copies go first, and live on in their handles.
//
// Call under the process lock.
class PrivateCache {
 public:
  // Empty if `key` is absent.
  Held Find(const Key& key);
  // Does nothing if the key is present, or the copy is over its budget.
  void Insert(const Held& copy);
  void Clear() noexcept;

  [[nodiscard]] size_t bytes() const noexcept { return shelves_[0].bytes + shelves_[1].bytes; }

 private:
  struct Shelf {
    size_t budget;
    size_t bytes = 0;
    std::list<Held> copies;  // Most recently used first.
  };
  struct KeyHash {
    size_t operator()(const Key& key) const noexcept;
  };
  struct KeyEqual {
    bool operator()(const Key& a, const Key& b) const noexcept;
  };

  Shelf& ShelfFor(const Held& copy) noexcept;

  std::array<Shelf, 2> shelves_ = {Shelf{size_t{8} << 20}, Shelf{size_t{64} << 20}};
  // Each key refers to its copy's words.
  std::unordered_map<Key, std::list<Held>::iterator, KeyHash, KeyEqual> index_;
};

}  // namespace shapecache::internal
