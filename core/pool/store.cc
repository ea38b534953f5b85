#include "core/pool/store.h"

#include <algorithm>
#include <unordered_map>

#include "core/pool/invariant.h"

namespace shapecache::internal {
namespace {

// The most records that BytesOf looks at before it lets others have the lock.
constexpr size_t kRecordsPerLock = 256;

CacheStats& CacheOf(Store::Usage& usage, const Record& record) {
  return record.kind == Kind::kShape ? usage.shapes : usage.tads;
}

uint64_t EntriesOf(const Record& record) { return record.kind == Kind::kTable ? 0 : 1; }

// A pack has no payload of its own: its shape and its table are counted once each.
uint64_t PayloadOf(const Record& record) {
  if (record.kind == Kind::kShape) return record.words().size_bytes();
  return record.kind == Kind::kTable ? record.table_offsets().size_bytes() : 0;
}

uint64_t UnsharedBytesOf(const Record& record) {
  return record.key().is_tad() ? record.offsets().size_bytes() : 0;
}

void Count(Store::Usage& usage, const Record& record) {
  CacheStats& cache = CacheOf(usage, record);
  cache.entries += EntriesOf(record);
  cache.bytes += PayloadOf(record);
  cache.peak_entries = std::max(cache.peak_entries, cache.entries);
  cache.peak_bytes = std::max(cache.peak_bytes, cache.bytes);
  usage.unshared.now += UnsharedBytesOf(record);
  usage.unshared.total += UnsharedBytesOf(record);
  usage.unshared.peak = std::max(usage.unshared.peak, usage.unshared.now);
}

}  // namespace

Store::Store(const Arena& arena)
    : arena_(arena),
      heap_(arena.view(), arena.heap()),
      live_(arena.size()),
      headroom_(RangeFor(SIZE_MAX).size()) {}

void Store::Admit(const Record& record) {
  const Offset offset = arena_.view().OffsetOf(&record);
  live_.Insert(offset);
  arena_.uses().TestAndClear(offset);  // It may tell of the record that was here before.
  Count(usage_, record);
  if (record.kind == Kind::kTable) headroom_.AddTable(record);
  if (record.key().is_tad()) headroom_.AddPack(record);
}

void Store::Free(const Record& record, DropCause cause) {
  const Offset offset = arena_.view().OffsetOf(&record);
  const MutexLock lock(mutex_);
  CacheStats& cache = CacheOf(usage_, record);
  cache.entries -= EntriesOf(record);
  cache.bytes -= PayloadOf(record);
  usage_.unshared.now -= UnsharedBytesOf(record);
  if (record.kind == Kind::kTable) headroom_.RemoveTable(record);
  if (cause == DropCause::kEviction) cache.evictions += EntriesOf(record);
  live_.Erase(offset);
  heap_.Free(offset);
}

size_t Store::BytesOf(std::span<const Offset> offsets, OffsetSet& counted) const {
  const auto once = [&](const Record& record) {
    return counted.Insert(arena_.view().OffsetOf(&record)) ? record.size() : 0;
  };
  size_t bytes = 0;
  while (!offsets.empty()) {
    const size_t count = std::min(offsets.size(), kRecordsPerLock);
    const MutexLock lock(mutex_);
    for (const Offset offset : offsets.first(count)) {
      if (!live_.Contains(offset)) continue;
      const auto& record = arena_.view().At<Record>(offset);
      bytes += once(record);
      if (record.key().is_tad()) bytes += once(record.tad_shape()) + once(record.table());
    }
    offsets = offsets.subspan(count);
  }
  return bytes;
}

void Store::SetAside(Range range) {
  const MutexLock lock(mutex_);
  heap_.SetAside(range);
}

Store::Usage Store::usage() const {
  const MutexLock lock(mutex_);
  Usage usage = usage_;
  usage.heap_bytes = heap_.used_bytes();
  return usage;
}

size_t Store::headroom_allowance() const {
  const MutexLock lock(mutex_);
  return headroom_.allowance();
}

void Store::Check() const {
  Usage found;
  HeadroomBudget found_headroom(0);
  size_t records = 0;
  std::unordered_map<const Record*, int64_t> unexplained_refs;
  Visit(Offset::kNone, SIZE_MAX, [&](const Record& record) {
    ++records;
    Count(found, record);
    if (record.kind == Kind::kTable) found_headroom.AddTable(record);
    found.heap_bytes += record.size();
    unexplained_refs[&record] += record.refs.load();
    if (!record.key().is_tad()) return;
    --unexplained_refs[&record.tad_shape()];
    --unexplained_refs[&record.table()];
  });
  for (const auto& [record, refs] : unexplained_refs) {
    Require(refs == 0, "a record's count is the number of packs that use it");
  }
  const MutexLock lock(mutex_);
  Require(heap_.Check() == records && heap_.used_bytes() == found.heap_bytes,
          "the heap's blocks are the records");
  Require(
      found.shapes.entries == usage_.shapes.entries && found.shapes.bytes == usage_.shapes.bytes &&
          found.tads.entries == usage_.tads.entries && found.tads.bytes == usage_.tads.bytes &&
          found.unshared.now == usage_.unshared.now && found_headroom.bytes() == headroom_.bytes(),
      "entries and bytes are counted exactly");
}

}  // namespace shapecache::internal
