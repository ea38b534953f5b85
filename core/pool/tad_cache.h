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

  // Returns the pack for `key`, and builds it if it is absent. See Sweeper::WithRoom for when the
  // result is empty, and for what it throws. With Blocking::kNever it is also empty if a large
  // table must be filled, or if another thread is filling the table.
  Interned GetOrCreate(const Key& key, Blocking blocking);

 private:
  // Creates the pack over `table`, and its shape if that is absent. The result is empty if `table`
  // is.
  Interned BuildPack(const Key& key, const TadPlan& plan, RecordRef table, Blocking blocking);
  // Returns a filled table for the family's pack, or an empty reference if `blocking` forbids the
  // work. A table that has to be built gets up to `count` offsets.
  RecordRef GetOrCreateTable(TableFamily& family, int64_t count, Blocking blocking);

  Store& store_;
  StripedTrie& trie_;
  Sweeper& sweeper_;
  ShapeCache& shapes_;
  OffsetTables& tables_;
};

}  // namespace shapecache::internal
