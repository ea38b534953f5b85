#include "core/pool/table_cache.h"

#include <algorithm>
#include <utility>

namespace shapecache::internal {

RecordRef TableCache::Find(TableFamily& family) const {
  return family.FindUsable([this](const Key& key) { return tries_.Find(key); });
}

int64_t TableCache::CountToBuild(TableFamily& family) const {
  if (Find(family)) return family.needed();
  return family.CountToBuild([this](const Key& key) { return tries_.Find(key); },
                             store_.headroom_allowance());
}

Interned TableCache::Claim(TableFamily& family, int64_t wanted) {
  const MutexLock lock(mutex_);
  if (RecordRef table = Find(family)) return {std::move(table), false};
  // Other requests may have taken headroom since the caller asked CountToBuild.
  const int64_t count = family.Clamp(wanted, store_.headroom_allowance());
  // A shorter table of this width lives on for the packs that have it.
  const Key key = family.KeyFor(count);
  tries_.Forget(key);
  filling_.reserve(filling_.size() + 1);
  Interned table = tries_.FindOrInsert(key, [&] {
    return store_.Create(Record::SizeFor(key, count),
                         [&](Record& record) { record.InitTable(key, count, family.needed()); });
  });
  if (table.entry) filling_.push_back(&*table.entry);
  return table;
}

void TableCache::Forget(TableFamily& family) {
  const MutexLock lock(mutex_);
  if (const RecordRef table = Find(family)) tries_.Forget(table->key());
}

void TableCache::Fill(const Record& table, const TableFamily& family) {
  Prefault(std::as_writable_bytes(table.table_offsets()), [this] { ShowProgress(progress_); });
  family.Fill(table.table_offsets(), &progress_);
  const MutexLock lock(mutex_);
  std::erase(filling_, &table);
  filled_.NotifyAll();
}

bool TableCache::AwaitFilled(const Record& table, bool wait) {
  const MutexLock lock(mutex_);
  while (std::ranges::find(filling_, &table) != filling_.end()) {
    if (!wait) return false;
    filled_.Wait(mutex_);
  }
  return true;
}

}  // namespace shapecache::internal
