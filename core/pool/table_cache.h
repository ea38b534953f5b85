#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <vector>

#include "core/pool/index.h"
#include "core/pool/record_ref.h"
#include "core/pool/store.h"
#include "core/shape/tad_plan.h"

namespace shapecache::internal {

// Shares offset tables between packs.
//
// A table depends only on the outer axes, and a shorter outermost extent gives a prefix of a longer
// one. So tables are indexed by the rest of the outer axes and by the bit width of their count, and
// the index has the longest of each width. A pack takes a table less than eight times the size that
// it needs: a tiny pack never keeps a huge table alive.
//
// Thread-safe. Its lock is taken after the sweep's and before a stripe's, and not held for filling.
class TableCache {
 public:
  TableCache(Store& store, Index& index) : store_(store), index_(index) {}

  static size_t SizeFor(const TadPlan& plan);

  // A table that serves `plan`, or nothing if there is no room. If it was created, the caller must
  // Fill it; otherwise another thread may still be doing so.
  [[nodiscard]] Interned Claim(const TadPlan& plan);
  void Fill(const Record& table, const TadPlan& plan);
  // Returns whether `table` is filled; with `wait`, once it is.
  bool AwaitFilled(const Record& table, bool wait);

 private:
  Store& store_;
  Index& index_;

  std::mutex mutex_;
  std::condition_variable filled_;
  std::vector<const Record*> filling_;
};

}  // namespace shapecache::internal
