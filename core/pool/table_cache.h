#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/arena/table_family.h"
#include "core/os/mutex.h"
#include "core/pool/record_ref.h"
#include "core/pool/store.h"
#include "core/pool/striped_tries.h"

namespace shapecache::internal {

// The pool's offset tables, which packs share by the rules of TableFamily.
//
// Thread-safe. Its lock is taken after the sweep's and before a stripe's, and not held for filling.
class TableCache {
 public:
  TableCache(const Arena& arena, Store& store, StripedTries& tries)
      : progress_(arena.view().header().fill_progress), store_(store), tries_(tries) {}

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
  std::atomic<uint64_t>& progress_;
  Store& store_;
  StripedTries& tries_;

  Mutex mutex_;
  ConditionVariable filled_;
  std::vector<const Record*> filling_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
