#include "core/pool/interner.h"

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "core/shape/tad_plan.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

// Filling this many offsets takes less time than handing the request to another thread.
constexpr int64_t kQuickFillCount = 2048;

[[noreturn]] void ThrowExhausted(size_t size, const std::string& why) {
  throw Error(ErrorCode::kExhausted,
              "the pool has no room for " + std::to_string(size) + " bytes: " + why);
}

}  // namespace

template <typename Attempt>
Interned Interner::WithRoom(size_t size, Blocking blocking, Attempt attempt) {
  Interned result = attempt();
  if (result.entry || blocking == Blocking::kNever) return result;

  if (const size_t most = store_.RangeFor(size).size(); size > most) {
    ThrowExhausted(size, "it can hold at most " + std::to_string(most) +
                             " in one piece; raise --memory-limit");
  }
  const Sweeper::Outcome outcome = sweeper_.MakeRoom(size, [&] {
    result = attempt();
    return static_cast<bool>(result.entry);
  });
  if (outcome == Sweeper::Outcome::kAllHeld) {
    ThrowExhausted(size,
                   "entries that are held or in use are in the way; see `shapecache clients`, or "
                   "raise --memory-limit");
  }
  if (outcome == Sweeper::Outcome::kBlocked) {
    ThrowExhausted(size, "nothing can be evicted until a forked worker has attached or ended");
  }
  return result;
}

Interned Interner::Intern(const Key& key, Blocking blocking) {
  return key.is_tad() ? InternPack(key, blocking) : InternShape(key, blocking);
}

Interned Interner::InternShape(const Key& key, Blocking blocking) {
  const size_t size = Record::SizeFor(key);
  const auto make = [&] {
    return store_.Create(size, [&](Record& record) { record.InitShape(key); });
  };
  return WithRoom(size, blocking, [&] { return tries_.FindOrInsert(key, std::cref(make)); });
}

Interned Interner::InternPack(const Key& key, Blocking blocking) {
  if (RecordRef pack = tries_.Find(key)) return {.entry = std::move(pack), .created = false};

  const TadPlan plan = PlanTad(key);
  TableFamily family(plan);
  if (const int64_t count = tables_.CountToBuild(family); count > plan.count) {
    try {
      return BuildPack(key, plan, InternTable(family, count, blocking), blocking);
    } catch (const Error&) {
      tables_.Forget(family);  // Without headroom, the pack may still fit.
    }
  }
  return BuildPack(key, plan, InternTable(family, plan.count, blocking), blocking);
}

Interned Interner::BuildPack(const Key& key, const TadPlan& plan, RecordRef table,
                             Blocking blocking) {
  if (!table) return {};
  RecordRef shape = InternShape({.words = plan.words}, blocking).entry;
  if (!shape) return {};

  const size_t size = Record::SizeFor(key);
  const auto make = [&] {
    return store_.Create(size, [&](Record& record) {
      record.InitPack(key, *shape.Release(), *table.Release(), plan.count);
    });
  };
  return WithRoom(size, blocking, [&] { return tries_.FindOrInsert(key, std::cref(make)); });
}

RecordRef Interner::InternTable(TableFamily& family, int64_t count, Blocking blocking) {
  Interned table =
      blocking == Blocking::kNever && count > kQuickFillCount
          ? Interned{.entry = tables_.Find(family)}
          : WithRoom(family.SizeFor(count), blocking, [&] { return tables_.Claim(family, count); });
  if (!table.entry) return {};
  if (table.created) tables_.Fill(*table.entry, family);
  if (!tables_.AwaitFilled(*table.entry, blocking == Blocking::kAllowed)) return {};
  return std::move(table.entry);
}

}  // namespace shapecache::internal
