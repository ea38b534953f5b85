#include "core/pool/eviction_policy.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <tuple>
#include <utility>

namespace shapecache::internal {
namespace {

constexpr int kCreditPerUse = 4;
constexpr int kMaxCredit = 12;

// Finds the cheapest run of a given size among blocks that are shown to it in address order.
class WindowSearch {
 public:
  // Of equally cheap windows, the one nearest below `previous` wins, wrapping round. So windows
  // take turns from the top down, and the newest table is not the next to go.
  WindowSearch(Range bounds, size_t size, size_t previous)
      : bounds_(bounds), size_(size), previous_(previous), begin_(bounds.begin) {}

  void AddMovable(Range block, uint64_t cost) {
    ConsiderUpTo(block.begin);
    blocks_.push_back({block.end, cost});
    cost_ += cost;
  }

  void AddFixed(Range block) {
    ConsiderUpTo(block.begin);
    blocks_.clear();
    cost_ = 0;
    begin_ = block.end;
  }

  std::optional<Range> Finish() {
    ConsiderUpTo(bounds_.end);
    return best_;
  }

 private:
  struct Block {
    size_t end;
    uint64_t cost;
  };

  // Considers each window that starts where a block ends, and ends by `end`.
  void ConsiderUpTo(size_t end) {
    while (begin_ + size_ <= std::min(end, bounds_.end)) {
      const Rank rank{cost_, previous_ - begin_ - 1};
      if (!best_ || rank < best_rank_) {
        best_ = {begin_, begin_ + size_};
        best_rank_ = rank;
      }
      if (blocks_.empty()) return;
      begin_ = blocks_.front().end;
      cost_ -= blocks_.front().cost;
      blocks_.pop_front();
    }
  }

  using Rank = std::tuple<uint64_t, size_t>;

  const Range bounds_;
  const size_t size_;
  const size_t previous_;
  size_t begin_;
  std::deque<Block> blocks_;  // Those after `begin_`.
  uint64_t cost_ = 0;         // Theirs.
  std::optional<Range> best_;
  Rank best_rank_;
};

}  // namespace

Range EvictionPolicy::ExtentOf(const Record& record) const {
  const size_t begin = BytesTo(arena_.view().OffsetOf(&record));
  return {begin, begin + record.size()};
}

bool EvictionPolicy::Sheltered(const Record& record, size_t size) const {
  return Heap::IsLarge(size) && record.kind == Kind::kShape &&
         ExtentOf(record).Overlaps(store_.low_zone()) &&
         (record.credit > 0 || arena_.uses().Test(arena_.view().OffsetOf(&record)));
}

bool EvictionPolicy::Age(const Record& record) const {
  if (arena_.uses().TestAndClear(arena_.view().OffsetOf(&record))) {
    record.credit = static_cast<uint8_t>(std::min(record.credit + kCreditPerUse, kMaxCredit));
    return false;
  }
  if (record.credit == 0) return true;
  --record.credit;
  return false;
}

Victims EvictionPolicy::Cold(size_t bytes, size_t size, const OffsetSet& held) {
  Victims victims;
  size_t found = 0;
  bool any_evictable = true;
  // The first lap starts at the hand. Workers can keep every record used, so the laps are counted,
  // and on the last one credit saves nothing.
  constexpr int kLastLap = kMaxCredit + 2;
  for (int lap = 0; lap <= kLastLap && any_evictable && victims.empty(); ++lap) {
    any_evictable = lap == 0;
    WalkRecords(store_, std::exchange(hand_, Offset::kNone), [&](const Record& record) {
      const Offset offset = arena_.view().OffsetOf(&record);
      if (found >= bytes) {
        hand_ = offset;
        return false;
      }
      if (record.referenced() || held.Contains(offset) || Sheltered(record, size)) return true;
      any_evictable = true;
      if (!Age(record) && lap < kLastLap) return true;
      victims.push_back(&record);
      found += record.size();
      if (record.key().is_tad()) found += record.table().size() / record.table().refs.load();
      return true;
    });
  }
  return victims;
}

void EvictionPolicy::Appraise(size_t size, OffsetSet& fixed) const {
  const ArenaView arena = arena_.view();
  WalkRecords(store_, Offset::kNone, [&](const Record& record) {
    if (Sheltered(record, size)) {
      fixed.Insert(arena.OffsetOf(&record));
    } else {
      Age(record);
    }
    return true;
  });
  // A shape or table goes only with its packs, so it is as warm and as fixed as they are.
  OffsetSet in_a_pack(arena_.size());
  WalkRecords(store_, Offset::kNone, [&](const Record& record) {
    if (!record.key().is_tad()) return true;
    const bool stays = record.referenced() || fixed.Contains(arena.OffsetOf(&record));
    for (const Record* part : {&record.tad_shape(), &record.table()}) {
      in_a_pack.Insert(arena.OffsetOf(part));
      if (stays) fixed.Insert(arena.OffsetOf(part));
      part->credit = std::max(part->credit, record.credit);
    }
    return true;
  });
  WalkRecords(store_, Offset::kNone, [&](const Record& record) {
    const Offset offset = arena.OffsetOf(&record);
    if (record.referenced() && !in_a_pack.Contains(offset)) fixed.Insert(offset);
    return true;
  });
}

std::optional<Range> EvictionPolicy::CheapestWindow(size_t size, OffsetSet held) {
  Appraise(size, held);
  WindowSearch search(store_.RangeFor(size), size, last_window_);
  WalkRecords(store_, Offset::kNone, [&](const Record& record) {
    const Range extent = ExtentOf(record);
    if (held.Contains(OffsetAt(extent.begin))) {
      search.AddFixed(extent);
    } else {
      // What is cold costs nothing, so that cold windows all take their turn.
      search.AddMovable(extent, extent.size() * record.credit);
    }
    return true;
  });
  const std::optional<Range> window = search.Finish();
  if (window) last_window_ = window->begin;
  return window;
}

Victims EvictionPolicy::Occupants(Range window) const {
  const auto inside = [&](const Record& record) { return ExtentOf(record).Overlaps(window); };
  Victims victims;
  WalkRecords(store_, Offset::kNone, [&](const Record& record) {
    if (inside(record) ||
        (record.key().is_tad() && (inside(record.tad_shape()) || inside(record.table())))) {
      victims.push_back(&record);
    }
    return true;
  });
  return victims;
}

}  // namespace shapecache::internal
