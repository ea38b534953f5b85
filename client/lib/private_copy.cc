#include "client/lib/private_copy.h"

#include <new>

#include "core/shape/tad_plan.h"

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

}  // namespace

Held MakePrivateCopy(const Key& key) {
  const size_t size = Record::SizeFor(key);
  if (!key.is_tad()) {
    Held held = Allocate(size);
    RecordAt(held, 0).InitShape(key);
    return held;
  }
  const TadPlan plan = PlanTad(key);
  const Key shape_key{.words = plan.words};
  const Key table_key{.kind = Kind::kTable, .words = key.words.first(0)};
  const size_t table_distance = size + Record::SizeFor(shape_key);
  Held held = Allocate(table_distance + Record::SizeFor(table_key, plan.count));

  Record& shape = RecordAt(held, size);
  shape.InitShape(shape_key);
  Record& table = RecordAt(held, table_distance);
  table.InitTable(table_key, plan.count);
  FillOffsets(plan.outer, table.table_offsets());
  RecordAt(held, 0).InitPack(key, shape, table, plan.count);
  return held;
}

void FreePrivateCopy(Hold& hold) noexcept { ::operator delete(&hold); }

size_t PrivateCopyBytes(const Record& record) noexcept {
  const size_t parts =
      record.key().is_tad() ? record.tad_shape().size() + record.table().size() : 0;
  return sizeof(Hold) + record.size() + parts;
}

}  // namespace shapecache::internal
