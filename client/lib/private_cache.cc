#include "client/lib/private_cache.h"

#include <algorithm>
#include <cstdint>
#include <new>

#include "client/lib/private_copy.h"
#include "client/lib/process_state.h"
#include "client/lib/warn.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"

namespace shapecache::internal {
namespace {

// The small shelf has one part in this many of the limit.
constexpr size_t kSmallShare = 9;
// About what the lists and the maps take for each record.
constexpr size_t kBookkeepingBytes = 128;
// No pack costs more, apart from its table: it has two shapes' words, its dims and some headers.
constexpr size_t kMaxPackCost = 2048;

size_t CostOf(const Record& record) { return PrivateCopyBytes(record) + kBookkeepingBytes; }

}  // namespace

size_t PrivateCache::KeyHash::operator()(const Key& key) const noexcept {
  return HashKey(ProcessState::Get().seed(), key);
}

bool PrivateCache::KeyEqual::operator()(const Key& a, const Key& b) const noexcept {
  return a.kind == b.kind && a.axes == b.axes && std::ranges::equal(a.words, b.words);
}

PrivateCache::PrivateCache(size_t limit)
    : small_{.budget = limit / kSmallShare}, large_{.budget = limit - small_.budget} {}

RecordHandle PrivateCache::GetOrCreate(const Key& key) {
  if (const auto found = copies_.find(key); found != copies_.end()) {
    std::list<RecordHandle>& copies = ShelfFor(*found->second->record).copies;
    copies.splice(copies.begin(), copies, found->second);
    return copies.front().Share();
  }
  RecordHandle copy = key.is_tad() ? MakePack(key) : MakePrivateShape(key);
  Insert(copy);
  return copy;
}

void PrivateCache::Clear() noexcept {
  for (Shelf* shelf : {&small_, &large_}) {
    while (!shelf->copies.empty()) EvictOldest(*shelf);
  }
}

void PrivateCache::AfterForkInChild() noexcept {
  filling_.clear();
  // The old one may count waiters that do not exist here, and destroying it would wait for them.
  new (&filled_) ConditionVariable;
}

RecordHandle PrivateCache::MakePack(const Key& key) {
  const TadPlan plan = PlanTad(key);
  TableFamily family(plan);
  return MakePrivatePack(key, plan, GetOrCreateTable(family));
}

RecordHandle PrivateCache::GetOrCreateTable(TableFamily& family) {
  if (const Record* found = family.FindUsable([this](const Key& key) { return FindTable(key); })) {
    RecordHandle table = SharePrivateTable(*found);
    while (std::ranges::count(filling_, found) != 0) filled_.Wait(process_mutex);
    return table;
  }
  RecordHandle table = AllocateTable(family);
  FillTable(*table.record, family);
  WarnIfThrashing(*table.record);
  return table;
}

// The longest table with that key, which may not be filled yet.
const Record* PrivateCache::FindTable(const Key& key) const {
  const auto cached = tables_.find(key);
  const Record* longest = cached == tables_.end() ? nullptr : cached->second;
  for (const Record* table : filling_) {
    if (!KeyEqual()(table->key(), key)) continue;
    if (longest == nullptr || table->size() > longest->size()) longest = table;
  }
  return longest;
}

size_t PrivateCache::AllowanceOf(const Shelf& shelf) {
  HeadroomBudget budget = shelf.headroom;
  for (const Record* table : filling_) {
    if (&ShelfForTable(table->size()) == &shelf) budget.AddTable(*table);
  }
  return budget.allowance();
}

// The most headroom for a table that takes `size` bytes without any.
size_t PrivateCache::HeadroomAllowance(size_t size) {
  if (size >= large_table_bytes()) return AllowanceOf(large_);
  // More than this makes the table large, and the large shelf then pays for its headroom.
  const size_t stays_small = (large_table_bytes() - 1 - size) / kGranule * kGranule;
  return std::min(AllowanceOf(small_), std::max(AllowanceOf(large_), stays_small));
}

RecordHandle PrivateCache::AllocateTable(TableFamily& family) {
  const int64_t count = family.CountToBuild([this](const Key& key) { return FindTable(key); },
                                            HeadroomAllowance(family.SizeFor(family.needed())));
  const size_t size = family.SizeFor(count);
  const bool will_be_kept = size + kMaxPackCost <= ShelfForTable(size).budget;
  try {
    if (count > family.needed() && will_be_kept) return MakePrivateTable(family, count);
  } catch (const std::bad_alloc&) {
    // Without headroom, the table may still fit.
  }
  return MakePrivateTable(family, family.needed());
}

void PrivateCache::FillTable(const Record& table, const TableFamily& family) {
  filling_.push_back(&table);
  {
    const MutexUnlock unlock(process_mutex);
    family.Fill(table.table_offsets());
  }
  std::erase(filling_, &table);
  filled_.NotifyAll();
}

void PrivateCache::WarnIfThrashing(const Record& built) {
  // Tables of several lengths have one key. The odd factor spreads the length over all bits.
  const uint64_t hash = KeyHash()(built.key()) + built.table_offsets().size() * 0x9e3779b97f4a7c15;
  if (!rebuilds_.RecordBuild(hash, built.size())) return;
  const MutexUnlock unlock(process_mutex);
  Warn(Concat("the same private tables, such as one of ", text::FormatByteSize(built.size()),
              ", are being built over and over, which is slow: raise SHAPECACHE_PRIVATE_LIMIT (",
              text::FormatByteSize(small_.budget + large_.budget), ") so that all fit together"));
}

// Under a low limit, smaller tables go on the large shelf too.
size_t PrivateCache::large_table_bytes() const noexcept {
  return std::min(kLargePrivateTableBytes, small_.budget / 4);
}

PrivateCache::Shelf& PrivateCache::ShelfForTable(size_t table_size) noexcept {
  return table_size < large_table_bytes() ? small_ : large_;
}

PrivateCache::Shelf& PrivateCache::ShelfFor(const Record& copy) noexcept {
  return copy.key().is_tad() ? ShelfForTable(copy.table().size()) : small_;
}

void PrivateCache::Insert(const RecordHandle& copy) {
  const Record& record = *copy.record;
  const Record* table = record.key().is_tad() ? &record.table() : nullptr;
  const size_t table_cost = table != nullptr ? CostOf(*table) : 0;
  Shelf& shelf = ShelfFor(record);
  // Another thread may have made the same copy while the lock was let go.
  if (CostOf(record) + table_cost > shelf.budget || Contains(record.key())) return;

  // What can throw comes before the copy is on its shelf, or after it is fully counted.
  std::list<RecordHandle> fresh;
  fresh.push_front(copy.Share());
  copies_.emplace(record.key(), fresh.begin());
  shelf.copies.splice(shelf.copies.begin(), fresh);
  const bool new_table = table != nullptr && table->refs++ == 0;
  shelf.bytes += CostOf(record) + (new_table ? table_cost : 0);
  if (new_table) shelf.headroom.AddTable(*table);
  if (table != nullptr) shelf.headroom.AddPack(record);
  while (shelf.bytes > shelf.budget) EvictOldest(shelf);
  if (new_table) IndexTable(*table);
}

void PrivateCache::IndexTable(const Record& table) {
  if (const auto rival = tables_.find(table.key()); rival != tables_.end()) {
    if (rival->second->table_offsets().size() >= table.table_offsets().size()) return;
    tables_.erase(rival);  // It lives on for the packs that have it.
  }
  tables_.emplace(table.key(), &table);
}

void PrivateCache::EvictOldest(Shelf& shelf) noexcept {
  const Record& record = *shelf.copies.back().record;
  shelf.bytes -= CostOf(record);
  if (record.key().is_tad() && --record.table().refs == 0) {
    const Record& table = record.table();
    shelf.bytes -= CostOf(table);
    shelf.headroom.RemoveTable(table);
    const auto indexed = tables_.find(table.key());
    if (indexed != tables_.end() && indexed->second == &table) tables_.erase(indexed);
  }
  copies_.erase(record.key());
  shelf.copies.pop_back();
}

}  // namespace shapecache::internal
