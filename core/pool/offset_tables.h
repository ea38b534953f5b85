#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/arena/table_family.h"
#include "core/os/mutex.h"
#include "core/pool/huge_pages.h"
#include "core/pool/record_ref.h"
#include "core/pool/store.h"
#include "core/pool/striped_trie.h"

namespace shapecache::internal {

// The pool's offset tables, which packs share by the rules of TableFamily.
//
// Thread-safe. Its lock is taken after the Sweeper's and before a stripe's. It is not held while a
// table is filled.
class OffsetTables {
 public:
  OffsetTables(const Arena& arena, Store& store, StripedTrie& trie, HugePages& huge_pages)
      : arena_(arena.view()), huge_pages_(huge_pages), store_(store), trie_(trie) {}

  // Returns a table that the family's pack may use, if there is one. Another thread may still be
  // filling it, so call AwaitFilled before using its offsets.
  [[nodiscard]] RecordRef Find(TableFamily& family) const;
  // Returns how many offsets a new table for the family's pack should have, headroom included.
  [[nodiscard]] int64_t CountToBuild(TableFamily& family) const;

  // Like Find, but creates a table of up to `wanted` offsets if there is none. The caller must then
  // Fill it. The result's `entry` is empty if there is no room.
  [[nodiscard]] Interned Claim(TableFamily& family, int64_t wanted);
  void Fill(const Record& table, const TableFamily& family);
  // Returns whether `table` is filled. If `wait` is true, it waits until it is.
  bool AwaitFilled(const Record& table, bool wait);

  // Removes the table that Find would return from the trie, so that no new request takes it and a
  // sweep can free it.
  void Forget(TableFamily& family);

 private:
  const ArenaView arena_;
  HugePages& huge_pages_;
  Store& store_;
  StripedTrie& trie_;

  Mutex mutex_;
  ConditionVariable filled_;
  std::vector<const Record*> filling_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
