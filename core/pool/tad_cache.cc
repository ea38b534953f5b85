#include "core/pool/tad_cache.h"

#include <cstdint>
#include <functional>
#include <utility>

#include "core/shape/tad_plan.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

// Filling this many offsets takes less time than handing the request to another thread.
constexpr int64_t kQuickFillCount = 2048;

}  // namespace

Interned TadCache::GetOrCreate(const Key& key, Blocking blocking) {
  if (RecordRef pack = trie_.Find(key)) return {.entry = std::move(pack), .created = false};

  const TadPlan plan = PlanTad(key);
  TableFamily family(plan);
  if (const int64_t count = tables_.CountToBuild(family); count > plan.count) {
    try {
      return BuildPack(key, plan, GetOrCreateTable(family, count, blocking), blocking);
    } catch (const Error&) {
      tables_.Forget(family);  // Without headroom, the pack may still fit.
    }
  }
  return BuildPack(key, plan, GetOrCreateTable(family, plan.count, blocking), blocking);
}

Interned TadCache::BuildPack(const Key& key, const TadPlan& plan, RecordRef table,
                             Blocking blocking) {
  if (!table) return {};
  RecordRef shape = shapes_.GetOrCreate({.words = plan.words}, blocking).entry;
  if (!shape) return {};

  const size_t size = BlockSizeFor(key);
  const auto make = [&] {
    return store_.Create(size, [&](Record& record) {
      record.InitPack(key, *shape.Release(), *table.Release(), plan.count);
    });
  };
  return sweeper_.WithRoom(size, blocking,
                           [&] { return trie_.FindOrInsert(key, std::cref(make)); });
}

RecordRef TadCache::GetOrCreateTable(TableFamily& family, int64_t count, Blocking blocking) {
  Interned table = blocking == Blocking::kNever && count > kQuickFillCount
                       ? Interned{.entry = tables_.Find(family)}
                       : sweeper_.WithRoom(family.SizeFor(count), blocking,
                                           [&] { return tables_.Claim(family, count); });
  if (!table.entry) return {};
  if (table.created) tables_.Fill(*table.entry, family);
  if (!tables_.AwaitFilled(*table.entry, blocking != Blocking::kNever)) return {};
  return std::move(table.entry);
}

}  // namespace shapecache::internal
