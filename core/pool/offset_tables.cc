#include "core/pool/offset_tables.h"

#include <algorithm>
#include <utility>

namespace shapecache::internal {

RecordRef OffsetTables::Find(TableFamily& family) const {
  return family.FindUsable([this](const Key& key) { return trie_.Find(key); });
}

int64_t OffsetTables::CountToBuild(TableFamily& family) const {
  if (Find(family)) return family.needed();
  return family.CountToBuild([this](const Key& key) { return trie_.Find(key); },
                             store_.headroom_allowance());
}

Interned OffsetTables::Claim(TableFamily& family, int64_t wanted) {
  const MutexLock lock(mutex_);
  if (RecordRef table = Find(family)) return {std::move(table), false};
  // Other requests may have taken headroom since the caller asked CountToBuild.
  const int64_t count = family.Clamp(wanted, store_.headroom_allowance());
  // A shorter table of this width lives on for the packs that have it.
  const Key key = family.KeyFor(count);
  trie_.Forget(key);
  filling_.reserve(filling_.size() + 1);
  Interned table = trie_.FindOrInsert(key, [&] {
    return store_.Create(Record::SizeFor(key, count),
                         [&](Record& record) { record.InitTable(key, count, family.needed()); });
  });
  if (table.entry) filling_.push_back(&*table.entry);
  return table;
}

void OffsetTables::Forget(TableFamily& family) {
  const MutexLock lock(mutex_);
  if (const RecordRef table = Find(family)) trie_.Forget(table->key());
}

void OffsetTables::Fill(const Record& table, const TableFamily& family) {
  std::atomic<uint64_t>& progress = arena_.header().fill_progress;
  huge_pages_.PrepareTable(BlockAt(arena_, arena_.OffsetOf(&table)),
                           [&] { ShowProgress(progress); });
  family.Fill(table.table_offsets(), &progress);
  const MutexLock lock(mutex_);
  std::erase(filling_, &table);
  filled_.NotifyAll();
}

bool OffsetTables::AwaitFilled(const Record& table, bool wait) {
  const MutexLock lock(mutex_);
  while (std::ranges::find(filling_, &table) != filling_.end()) {
    if (!wait) return false;
    filled_.Wait(mutex_);
  }
  return true;
}

}  // namespace shapecache::internal
