#include "core/pool/hottest_first.h"

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "core/pool/pack_lists.h"
#include "core/pool/saved_key.h"

namespace shapecache::internal {
namespace {

// These bound the time for which the store is locked.
constexpr size_t kRecordsPerLock = 128;
constexpr size_t kMostPacksCompared = 65536;

enum class Heat {
  kShapeUsedLately,
  kPackUsedLately,
  kShapeUsedBefore,
  kPackUsedBefore,
  kNew,
  kCold
};

Heat HeatOf(const Record& entry, bool used_lately) {
  const bool shape = entry.kind == Kind::kShape;
  if (used_lately) return shape ? Heat::kShapeUsedLately : Heat::kPackUsedLately;
  if (!entry.eviction_state.hot) return Heat::kCold;
  if (!entry.eviction_state.reused) return Heat::kNew;
  return shape ? Heat::kShapeUsedBefore : Heat::kPackUsedBefore;
}

// Of `pack` and the eligible ones that share its table. The store is locked.
template <typename Eligible>
const Record& LongestPack(ArenaView arena, const Record& pack, Eligible eligible) {
  const Record* longest = &pack;
  PackLists(arena).Visit(pack.table(), kMostPacksCompared, [&](Offset offset) {
    const auto& other = arena.At<Record>(offset);
    if (other.offsets().size() > longest->offsets().size() && eligible(other)) longest = &other;
  });
  return *longest;
}

}  // namespace

void VisitHottestFirst(const Arena& arena, Store& store, const OffsetSet& held, bool all_may_fit,
                       const std::function<bool(const Key&, bool used)>& visit) {
  const ArenaView view = arena.view();
  const auto heat_of = [&](const Record& entry) {
    const Offset offset = view.OffsetOf(&entry);
    return HeatOf(entry, arena.uses().Test(offset) || held.Contains(offset));
  };
  OffsetSet seen(arena.size());
  std::vector<std::pair<SavedKey, Heat>> batch;
  const auto take = [&](const Record& entry) {
    if (seen.Insert(view.OffsetOf(&entry))) batch.emplace_back(SavedKey(entry), heat_of(entry));
  };

  // A pass for each group needs no list of the entries. It also takes those that have grown hotter
  // since their own pass.
  for (Heat heat{}; heat <= Heat::kCold; heat = Heat{static_cast<int>(heat) + 1}) {
    for (std::optional<Offset> next = Offset::kNone; next; batch.clear()) {
      next = store.Visit(*next, kRecordsPerLock, [&](const Record& record) {
        if (record.kind == Kind::kTable || heat_of(record) > heat) return;
        if (record.key().is_tad() && seen.Insert(view.OffsetOf(&record.table()))) {
          take(LongestPack(view, record, [&](const Record& other) {
            return all_may_fit || heat_of(other) <= heat;
          }));
        }
        take(record);
      });
      for (const auto& [saved, own_heat] : batch) {
        if (!visit(saved.key(), own_heat < Heat::kNew)) return;
      }
    }
  }
}

}  // namespace shapecache::internal
