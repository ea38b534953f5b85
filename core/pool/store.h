#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/arena/headroom_budget.h"
#include "core/arena/record.h"
#include "core/pool/arena.h"
#include "core/pool/offset_set.h"
#include "core/pool/pack_lists.h"
#include "core/pool/placement.h"
#include "core/pool/ranking.h"
#include "core/pool/record_ref.h"
#include "core/pool/unshared_bytes.h"
#include "core/pool/yielding_mutex.h"
#include "shapecache/stats.h"

namespace shapecache::internal {

enum class DropCause { kEviction, kClear };

// Allocates and frees the pool's records, and keeps exact counts of their number and size.
// StripedTrie finds them by key.
//
// Thread-safe. Its one lock is taken after a stripe's lock.
class Store {
 public:
  struct Usage {
    CacheStats shapes;  // Hits and misses are left at 0, here and in `tads`.
    CacheStats tads;
    UnsharedBytes unshared;
    size_t heap_bytes = 0;
  };

  // What the lock guards, apart from the counts.
  struct Contents {
    Placement placement;
    OffsetSet live;  // The offset of every record.
    PackLists pack_lists;
    Ranking ranking;
  };

  // Holds the lock, and gives access to the contents.
  class Access {
   public:
    explicit Access(Store& store) : store_(store), lock_(store.mutex_) {}

    Contents& operator*() const noexcept {
      store_.mutex_.AssumeLocked();
      return store_.contents_;
    }
    Contents* operator->() const noexcept { return &**this; }

    // A long loop calls this for each record. Now and then it lets waiting threads have the lock,
    // so the contents may change during the call.
    void Step() {
      store_.mutex_.AssumeLocked();
      if (++steps_ % kRecordsPerTurn == 0) store_.mutex_.Yield();
    }

   private:
    static constexpr size_t kRecordsPerTurn = 256;

    Store& store_;
    const MutexLock<YieldingMutex> lock_;
    size_t steps_ = 0;
  };

  explicit Store(const Arena& arena);

  // Allocates a block of `size` bytes, and calls `init` to write a record there. Returns an empty
  // reference if there is no room.
  template <std::invocable<Record&> Init>
  RecordRef Create(size_t size, Init init) {
    const MutexLock lock(mutex_);
    const std::optional<Range> block = contents_.placement.Allocate(size);
    if (!block) return {};
    auto& record = arena_.view().At<Record>(OffsetAt(block->begin));
    init(record);
    Admit(record);
    return RecordRef(record);
  }

  // Frees `record`, which must be unlinked and held by nobody. Only a sweep calls this, so a sweep
  // may keep pointers to records without the store's lock.
  void Free(const Record& record, DropCause cause);

  // Calls `visit`, under the lock, for up to `limit` records in address order, starting at `from`.
  // Returns the `from` for the next call, or nothing if no record is left.
  template <std::invocable<const Record&> Visitor>
  std::optional<Offset> Visit(Offset from, size_t limit, Visitor visit) {
    Access store(*this);
    for (Range rest{BytesTo(from), SIZE_MAX};; --limit) {
      store.Step();
      const std::optional<Offset> next = store->live.First(rest);
      if (!next || limit == 0) return next;
      visit(arena_.view().At<Record>(*next));
      rest.begin = BytesTo(*next) + kGranule;
    }
  }

  // Returns the total size of the records at `offsets`, and of the shapes and tables of the packs
  // among them. It skips records that are in `counted`, and adds the others to that set. An offset
  // at which no record starts is ignored.
  size_t BytesOf(std::span<const Offset> offsets, OffsetSet& counted);

  [[nodiscard]] Usage usage() const;
  // Inherits the peaks and the running totals of an earlier store, whose records a resize has
  // copied to this one.
  void InheritCounters(const Usage& earlier);
  // See HeadroomBudget::allowance.
  [[nodiscard]] size_t headroom_allowance() const;

  // Throws std::logic_error unless the heap, the counts and the references agree with the records.
  // No RecordRef may exist.
  void Check();

 private:
  // Adds a newly written record to the contents and to the counts.
  void Admit(const Record& record) SC_REQUIRES(mutex_);

  const Arena& arena_;
  mutable YieldingMutex mutex_;
  Contents contents_ SC_GUARDED_BY(mutex_);
  Usage usage_ SC_GUARDED_BY(mutex_);
  HeadroomBudget headroom_ SC_GUARDED_BY(mutex_);
};

}  // namespace shapecache::internal
