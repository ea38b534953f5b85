#pragma once

#include <cstddef>
#include <cstdint>

#include "core/pool/index.h"
#include "core/pool/record_ref.h"
#include "core/pool/store.h"
#include "core/pool/sweeper.h"
#include "core/pool/table_cache.h"

namespace shapecache::internal {

// How much a caller can afford to wait.
enum class Patience {
  kNone,  // No eviction, no large table, no waiting for another thread: return nothing instead.
  kFull,  // Return a record, or throw Error(kExhausted).
};

// Finds records, and builds those that are absent.
//
// Thread-safe. Racing requests for one key make one record, and fill one table.
// Invariant: a pack's shape and table are referenced from before the pack is built until after it
// is freed.
class Interner {
 public:
  Interner(Store& store, Index& index, Sweeper& sweeper)
      : store_(store), index_(index), sweeper_(sweeper), tables_(store, index) {}

  Interned Intern(const Key& key, Patience patience);

 private:
  Interned InternShape(const Key& key, Patience patience);
  Interned InternPack(const Key& key, Patience patience);
  // Returns nothing if `table` is empty.
  Interned BuildPack(const Key& key, const TadPlan& plan, RecordRef table, Patience patience);
  // A filled table for the family's pack. If one must be built, it gets `count` offsets.
  RecordRef InternTable(TableFamily& family, int64_t count, Patience patience);

  // Runs `attempt`, which needs a block of `size` bytes, with eviction if it needs and may have it.
  template <typename Attempt>
  Interned WithRoom(size_t size, Patience patience, Attempt attempt);

  Store& store_;
  Index& index_;
  Sweeper& sweeper_;
  TableCache tables_;
};

}  // namespace shapecache::internal
