#include "client/lib/private_copy.h"

#include <atomic>
#include <new>
#include <span>
#include <utility>

#include "core/os/mapping.h"

namespace shapecache::internal {
namespace {

static_assert(sizeof(Hold) % kGranule == 0);

// malloc keeps freed pages in the heap of the thread that allocated them, which spares that
// thread's next table its page faults. But threads that take turns would each keep as much as the
// whole private cache may. So once a second thread has made a large table, freeing one discards its
// pages.
constinit std::atomic<uint64_t> threads_with_large_tables = 0;

bool IsLargeTable(const Record& record) { return record.size() >= kLargePrivateTableBytes; }

void CountThreadWithLargeTables() {
  static constinit thread_local bool counted = false;
  if (!std::exchange(counted, true)) ++threads_with_large_tables;
}

RecordHandle Allocate(size_t record_bytes) {
  auto* hold = new (::operator new(sizeof(Hold) + record_bytes)) Hold;
  return {reinterpret_cast<Record*>(hold + 1), std::unique_ptr<Hold, HoldReleaser>(hold)};
}

Record& RecordAt(const RecordHandle& held, size_t distance) {
  return *new (reinterpret_cast<std::byte*>(held.hold.get() + 1) + distance) Record;
}

// `record` is the first of its allocation.
Hold* HoldOf(const Record& record) {
  return reinterpret_cast<Hold*>(const_cast<Record*>(&record)) - 1;
}

}  // namespace

RecordHandle MakePrivateShape(const Key& key) {
  RecordHandle held = Allocate(Record::SizeFor(key));
  RecordAt(held, 0).InitShape(key);
  return held;
}

RecordHandle MakePrivateTable(TableFamily& family, int64_t count) {
  RecordHandle held = Allocate(family.SizeFor(count));
  RecordAt(held, 0).InitTable(family.KeyFor(count), count, family.needed());
  if (IsLargeTable(*held.record)) CountThreadWithLargeTables();
  return held;
}

RecordHandle MakePrivatePack(const Key& key, const TadPlan& plan, RecordHandle table) {
  const Key shape_key{.words = plan.words};
  const size_t pack_size = Record::SizeFor(key);
  RecordHandle held = Allocate(pack_size + Record::SizeFor(shape_key));
  Record& shape = RecordAt(held, pack_size);
  shape.InitShape(shape_key);
  RecordAt(held, 0).InitPack(key, shape, *table.record, plan.count);
  static_cast<void>(table.hold.release());  // FreePrivateCopy gives this share back.
  return held;
}

RecordHandle MakePrivateCopy(const Key& key) {
  if (!key.is_tad()) return MakePrivateShape(key);
  const TadPlan plan = PlanTad(key);
  TableFamily family(plan);
  RecordHandle table = MakePrivateTable(family, plan.count);
  family.Fill(table.record->table_offsets());
  return MakePrivatePack(key, plan, std::move(table));
}

RecordHandle SharePrivateTable(const Record& table) noexcept {
  return RecordHandle::Share(table, *HoldOf(table));
}

void FreePrivateCopy(Hold& hold) noexcept {
  const auto& record = *reinterpret_cast<const Record*>(&hold + 1);
  if (record.key().is_tad()) HoldReleaser()(HoldOf(record.table()));
  if (threads_with_large_tables > 1 && IsLargeTable(record)) {
    DiscardPages(std::as_writable_bytes(record.table_offsets()));
  }
  ::operator delete(&hold);
}

size_t PrivateCopyBytes(const Record& record) noexcept {
  return sizeof(Hold) + record.size() + (record.key().is_tad() ? record.tad_shape().size() : 0);
}

}  // namespace shapecache::internal
