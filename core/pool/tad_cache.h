#pragma once

#include <cstddef>
#include <cstdint>

#include "core/pool/offset_tables.h"
#include "core/pool/record_ref.h"
#include "core/pool/shape_cache.h"
#include "core/pool/store.h"
#include "core/pool/striped_trie.h"
#include "core/pool/sweeper.h"

namespace shapecache::internal {

// Finds TAD packs, and builds those that are absent. A pack refers to a shape in the ShapeCache,
// and to one of the OffsetTables, which other packs may share.
//
// Thread-safe. Racing requests for one key make one record, and fill one table.
// Invariant: a pack's shape and table are referenced from before the pack is built until after it
// is freed.
class TadCache {
 public:
  TadCache(Store& store, StripedTrie& trie, Sweeper& sweeper, ShapeCache& shapes,
           OffsetTables& tables)
      : store_(store), trie_(trie), sweeper_(sweeper), shapes_(shapes), tables_(tables) {}

  // Returns and throws as Sweeper::WithRoom does. Filling a large table also counts as blocking.
  Interned GetOrCreate(const Key& key, Blocking blocking);

 private:
  // Returns nothing if `table` is empty.
  Interned BuildPack(const Key& key, const TadPlan& plan, RecordRef table, Blocking blocking);
  // A filled table for the family's pack. If one must be built, it gets `count` offsets.
  RecordRef GetOrCreateTable(TableFamily& family, int64_t count, Blocking blocking);

  Store& store_;
  StripedTrie& trie_;
  Sweeper& sweeper_;
  ShapeCache& shapes_;
  OffsetTables& tables_;
};

}  // namespace shapecache::internal
