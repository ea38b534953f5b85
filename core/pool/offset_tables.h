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
// Thread-safe. Its lock is taken after the sweep's and before a stripe's, and not held for filling.
class OffsetTables {
 public:
  OffsetTables(const Arena& arena, Store& store, StripedTrie& trie, HugePages& huge_pages)
      : arena_(arena.view()), huge_pages_(huge_pages), store_(store), trie_(trie) {}

  // A table that the family's pack may use, if there is one. Another thread may be filling it.
  [[nodiscard]] RecordRef Find(TableFamily& family) const;
  // How many offsets a table that is built for the family's pack should have.
  [[nodiscard]] int64_t CountToBuild(TableFamily& family) const;

  // Like Find, but creates a table of up to `wanted` offsets if there is none, which the caller
  // must then Fill. Returns nothing if there is no room.
  [[nodiscard]] Interned Claim(TableFamily& family, int64_t wanted);
  void Fill(const Record& table, const TableFamily& family);
  // Returns whether `table` is filled; with `wait`, once it is.
  bool AwaitFilled(const Record& table, bool wait);

  // Removes the table that Find would return from the index, so that a sweep can take it.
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
