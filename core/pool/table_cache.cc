#include "core/pool/table_cache.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace shapecache::internal {
namespace {

// How many bits wider than its own count a pack's table may be.
constexpr int64_t kWiderBits = 2;

// The outer axes as words, with a bit width in place of the outermost extent.
class TableKey {
 public:
  explicit TableKey(const TadPlan& plan) {
    for (const OuterAxis& axis : plan.outer) {
      words_[size_++] = axis.extent;
      words_[size_++] = axis.stride;
    }
  }

  Key WithWidth(int64_t width) {
    words_[0] = width;
    return {.kind = Kind::kTable, .words = {words_.data(), size_}};
  }

 private:
  std::array<int64_t, 2 * kMaxRank> words_;
  size_t size_ = 0;
};

int64_t WidthOf(const TadPlan& plan) {
  return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(plan.count)));
}

}  // namespace

size_t TableCache::SizeFor(const TadPlan& plan) {
  return Record::SizeFor(TableKey(plan).WithWidth(0), plan.count);
}

Interned TableCache::Claim(const TadPlan& plan) {
  TableKey family(plan);
  const std::lock_guard lock(mutex_);
  for (int64_t width = WidthOf(plan); width <= WidthOf(plan) + kWiderBits; ++width) {
    RecordRef table = index_.Find(family.WithWidth(width));
    if (table && std::ssize(table->table_offsets()) >= plan.count) return {std::move(table), false};
  }
  // A shorter table of this width lives on for the packs that have it.
  const Key key = family.WithWidth(WidthOf(plan));
  index_.Forget(key);
  filling_.reserve(filling_.size() + 1);
  Interned table = index_.FindOrInsert(key, [&] {
    return store_.Create(Record::SizeFor(key, plan.count),
                         [&](Record& record) { record.InitTable(key, plan.count); });
  });
  if (table.entry) filling_.push_back(&*table.entry);
  return table;
}

void TableCache::Fill(const Record& table, const TadPlan& plan) {
  Prefault(std::as_writable_bytes(table.table_offsets()));
  FillOffsets(plan.outer, table.table_offsets());
  const std::lock_guard lock(mutex_);
  std::erase(filling_, &table);
  filled_.notify_all();
}

bool TableCache::AwaitFilled(const Record& table, bool wait) {
  const auto filled = [&] { return std::ranges::find(filling_, &table) == filling_.end(); };
  std::unique_lock lock(mutex_);
  if (wait) filled_.wait(lock, filled);
  return filled();
}

}  // namespace shapecache::internal
