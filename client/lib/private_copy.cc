#include "client/lib/private_copy.h"

#include <new>

namespace shapecache::internal {
namespace {

static_assert(sizeof(Hold) % kGranule == 0);

Held Allocate(size_t record_bytes) {
  auto* hold = new (::operator new(sizeof(Hold) + record_bytes)) Hold;
  return {reinterpret_cast<Record*>(hold + 1), std::unique_ptr<Hold, HoldReleaser>(hold)};
}

Record& RecordAt(const Held& held, size_t distance) {
  return *new (reinterpret_cast<std::byte*>(held.hold.get() + 1) + distance) Record;
}

// `record` is the first of its allocation.
Hold* HoldOf(const Record& record) {
  return reinterpret_cast<Hold*>(const_cast<Record*>(&record)) - 1;
}

}  // namespace

Held MakePrivateShape(const Key& key) {
  Held held = Allocate(Record::SizeFor(key));
  RecordAt(held, 0).InitShape(key);
  return held;
}

Held MakePrivateTable(TableFamily& family, int64_t count) {
  Held held = Allocate(family.SizeFor(count));
  RecordAt(held, 0).InitTable(family.KeyFor(count), count, family.needed());
  return held;
}

Held MakePrivatePack(const Key& key, const TadPlan& plan, Held table) {
  const Key shape_key{.words = plan.words};
  const size_t pack_size = Record::SizeFor(key);
  Held held = Allocate(pack_size + Record::SizeFor(shape_key));
  Record& shape = RecordAt(held, pack_size);
  shape.InitShape(shape_key);
  RecordAt(held, 0).InitPack(key, shape, *table.record, plan.count);
  static_cast<void>(table.hold.release());  // FreePrivateCopy gives this share back.
  return held;
}

Held SharePrivateTable(const Record& table) noexcept { return Held::Share(table, *HoldOf(table)); }

void FreePrivateCopy(Hold& hold) noexcept {
  const auto& record = *reinterpret_cast<const Record*>(&hold + 1);
  if (record.key().is_tad()) HoldReleaser()(HoldOf(record.table()));
  ::operator delete(&hold);
}

size_t PrivateCopyBytes(const Record& record) noexcept {
  return sizeof(Hold) + record.size() + (record.key().is_tad() ? record.tad_shape().size() : 0);
}

}  // namespace shapecache::internal
