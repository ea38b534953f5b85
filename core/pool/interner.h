#pragma once

#include <cstddef>
#include <cstdint>

#include "core/pool/record_ref.h"
#include "core/pool/store.h"
#include "core/pool/striped_tries.h"
#include "core/pool/sweeper.h"
#include "core/pool/table_cache.h"

namespace shapecache::internal {

// Finds records, and builds those that are absent.
//
// Thread-safe. Racing requests for one key make one record, and fill one table.
// Invariant: a pack's shape and table are referenced from before the pack is built until after it
// is freed.
class Interner {
 public:
  Interner(const Arena& arena, Store& store, StripedTries& tries, Sweeper& sweeper)
      : store_(store), tries_(tries), sweeper_(sweeper), tables_(arena, store, tries) {}

  // Throws Error(kExhausted) if it may block, and still finds no room.
  Interned Intern(const Key& key, Blocking blocking);

 private:
  Interned InternShape(const Key& key, Blocking blocking);
  Interned InternPack(const Key& key, Blocking blocking);
  // Returns nothing if `table` is empty.
  Interned BuildPack(const Key& key, const TadPlan& plan, RecordRef table, Blocking blocking);
  // A filled table for the family's pack. If one must be built, it gets `count` offsets.
  RecordRef InternTable(TableFamily& family, int64_t count, Blocking blocking);

  // Runs `attempt`, which needs a block of `size` bytes, with eviction if it needs and may have it.
  template <typename Attempt>
  Interned WithRoom(size_t size, Blocking blocking, Attempt attempt);

  Store& store_;
  StripedTries& tries_;
  Sweeper& sweeper_;
  TableCache tables_;
};

}  // namespace shapecache::internal
