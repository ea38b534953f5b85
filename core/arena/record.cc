#include "core/arena/record.h"

#include <cstring>

namespace shapecache::internal {

size_t Record::SizeFor(const Key& key, int64_t table_count) noexcept {
  size_t words = key.words.size();
  if (key.is_tad()) words += kPackHeaderWords + std::popcount(key.axes);
  if (key.kind == Kind::kTable) words += kTableHeaderWords + table_count;
  return (sizeof(Record) + words * sizeof(int64_t) + kGranule - 1) / kGranule * kGranule;
}

size_t Record::size() const noexcept {
  return SizeFor(key(), kind == Kind::kTable ? body()[0] : 0);
}

int64_t* Record::InitKey(const Key& key) noexcept {
  refs.store(0, std::memory_order_relaxed);  // No other thread knows of this record yet.
  axes = key.axes;
  kind = key.kind;
  word_count = static_cast<uint8_t>(key.words.size());
  first_pack = Offset::kNone;
  eviction_state = {};
  auto* words = const_cast<int64_t*>(payload());
  std::memcpy(words, key.words.data(), key.words.size_bytes());
  return words + word_count;
}

void Record::InitShape(const Key& key) noexcept { InitKey(key); }

void Record::InitPack(const Key& key, const Record& shape, const Record& table,
                      int64_t count) noexcept {
  const auto distance_to = [this](const void* part) {
    return static_cast<const std::byte*>(part) - reinterpret_cast<const std::byte*>(this);
  };
  int64_t* out = InitKey(key);
  *out++ = distance_to(&shape);
  *out++ = distance_to(&table);
  *out++ = distance_to(table.table_offsets().data());  // So that a hit need not read the table.
  *out++ = count;
  for (AxisSet rest = key.axes; rest != 0; rest &= rest - 1) *out++ = std::countr_zero(rest);
}

void Record::InitTable(const Key& key, int64_t count, int64_t needed) noexcept {
  *InitKey(key) = count;
  headroom() = count - needed;
}

}  // namespace shapecache::internal
