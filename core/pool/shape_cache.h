#pragma once

#include <functional>

#include "core/pool/record_ref.h"
#include "core/pool/store.h"
#include "core/pool/striped_trie.h"
#include "core/pool/sweeper.h"

namespace shapecache::internal {

// Finds shapes, and adds those that are absent.
//
// Thread-safe. Racing requests for one key make one record.
class ShapeCache {
 public:
  ShapeCache(Store& store, StripedTrie& trie, Sweeper& sweeper)
      : store_(store), trie_(trie), sweeper_(sweeper) {}

  // Returns the shape for `key`, and adds it if it is absent. See Sweeper::WithRoom for when the
  // result is empty, and for what it throws.
  Interned GetOrCreate(const Key& key, Blocking blocking) {
    const size_t size = BlockSizeFor(key);
    const auto make = [&] {
      return store_.Create(size, [&](Record& record) { record.InitShape(key); });
    };
    return sweeper_.WithRoom(size, blocking,
                             [&] { return trie_.FindOrInsert(key, std::cref(make)); });
  }

 private:
  Store& store_;
  StripedTrie& trie_;
  Sweeper& sweeper_;
};

}  // namespace shapecache::internal
