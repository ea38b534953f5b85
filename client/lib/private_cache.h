#pragma once

#include <cstddef>
#include <list>
#include <unordered_map>
#include <vector>

#include "client/lib/hold.h"
#include "client/lib/process_lock.h"
#include "client/lib/rebuild_detector.h"
#include "core/arena/headroom_budget.h"
#include "core/arena/table_family.h"
#include "core/shape/key.h"

namespace shapecache::internal {

// An LRU cache of private copies, for a client that the pool cannot serve. Packs share offset
// tables by the rules of TableFamily, as they do in the pool. SHAPECACHE_PRIVATE_LIMIT sets its
// size.
//
// The cache has two shelves, each an LRU list with its own byte budget. Packs with large tables go
// on one and all other copies on the other, so that neither kind flushes the other. An evicted copy
// stays in memory for as long as it has handles.
//
// Its owner guards it with the process lock.
// Invariants:
// 1. A table's `refs` is the number of cached packs that use it. They are all on one shelf.
// 2. A table counts towards that shelf, and may be in `tables_`, only while its `refs` is not 0.
// 3. A table is in `filling_` while one thread writes its offsets. Other threads that want to share
//    it wait until it is filled.
class PrivateCache {
 public:
  static constexpr size_t kDefaultLimit = size_t{72} << 20;

  explicit PrivateCache(size_t limit);

  [[nodiscard]] bool Contains(const Key& key) const { return copies_.contains(key); }
  // Releases the lock while a table is filled. A copy that is too large for its shelf is returned
  // but not cached.
  RecordHandle GetOrCreate(const Key& key) SC_REQUIRES(process_mutex);
  void Clear() noexcept;
  // Forgets the tables that were being filled, since their threads do not exist in the child.
  void AfterForkInChild() noexcept;

  [[nodiscard]] size_t bytes() const noexcept { return small_.bytes + large_.bytes; }

 private:
  struct Shelf {
    const size_t budget;
    size_t bytes = 0;
    HeadroomBudget headroom{budget};
    std::list<RecordHandle> copies;  // Most recently used first.
  };
  struct KeyHash {
    size_t operator()(const Key& key) const noexcept;
  };
  struct KeyEqual {
    bool operator()(const Key& a, const Key& b) const noexcept;
  };
  // A Key does not own its words. Here they are in the record that the map's value refers to.
  template <typename Value>
  using Map = std::unordered_map<Key, Value, KeyHash, KeyEqual>;

  RecordHandle MakePack(const Key& key) SC_REQUIRES(process_mutex);
  RecordHandle GetOrCreateTable(TableFamily& family) SC_REQUIRES(process_mutex);
  [[nodiscard]] const Record* FindTable(const Key& key) const;
  size_t AllowanceOf(const Shelf& shelf);
  size_t HeadroomAllowance(size_t size);
  RecordHandle AllocateTable(TableFamily& family);
  void FillTable(const Record& table, const TableFamily& family) SC_REQUIRES(process_mutex);
  void WarnIfThrashing(const Record& built) SC_REQUIRES(process_mutex);
  [[nodiscard]] size_t large_table_bytes() const noexcept;
  Shelf& ShelfForTable(size_t table_size) noexcept;
  Shelf& ShelfFor(const Record& copy) noexcept;
  void Insert(const RecordHandle& copy);
  void IndexTable(const Record& table);
  void EvictOldest(Shelf& shelf) noexcept;

  Shelf small_;
  Shelf large_;
  Map<std::list<RecordHandle>::iterator> copies_;
  Map<const Record*> tables_;
  std::vector<const Record*> filling_;
  ConditionVariable filled_;
  RebuildDetector rebuilds_;
};

}  // namespace shapecache::internal
