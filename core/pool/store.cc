#include "core/pool/store.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/pool/invariant.h"

namespace shapecache::internal {
namespace {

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
      contents_{{arena.view(), arena.heap()},
                OffsetSet(arena.size()),
                PackLists(arena.view()),
                Ranking(arena)},
      headroom_(arena.heap().size()) {}

void Store::Admit(const Record& record) {
  const Offset offset = arena_.view().OffsetOf(&record);
  contents_.live.Insert(offset);
  arena_.uses().TestAndClear(offset);  // It may tell of the record that was here before.
  contents_.ranking.MoveBoundary(contents_.placement.zone(SizeClass::kSmall).end);
  // The last part of the heap is filled with cold records, so that the first sweeps find some. It
  // is the eighth that should be cold, and the part that only tables can fill.
  const bool room_to_spare = contents_.placement.free_bytes() > arena_.heap().size() / 16 * 3;
  contents_.ranking.Add(record, room_to_spare);
  if (record.key().is_tad()) contents_.pack_lists.Add(record);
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
  if (cause == DropCause::kEviction) contents_.ranking.NoteEviction(record);
  if (record.key().is_tad()) contents_.pack_lists.Remove(record);
  contents_.ranking.Remove(record);
  contents_.live.Erase(offset);
  contents_.placement.Free(BlockAt(arena_.view(), offset));
}

size_t Store::BytesOf(std::span<const Offset> offsets, OffsetSet& counted) {
  const auto once = [&](const Record& record) {
    return counted.Insert(arena_.view().OffsetOf(&record)) ? BlockSizeOf(record) : 0;
  };
  size_t bytes = 0;
  Access store(*this);
  for (const Offset offset : offsets) {
    store.Step();
    if (!store->live.Contains(offset)) continue;
    const auto& record = arena_.view().At<Record>(offset);
    bytes += once(record);
    if (record.key().is_tad()) bytes += once(record.tad_shape()) + once(record.table());
  }
  return bytes;
}

Store::Usage Store::usage() const {
  const MutexLock lock(mutex_);
  Usage usage = usage_;
  usage.heap_bytes = contents_.placement.used_bytes(SizeClass::kSmall) +
                     contents_.placement.used_bytes(SizeClass::kLarge);
  return usage;
}

void Store::InheritCounters(const Usage& earlier) {
  const auto carry_on = [](CacheStats& cache, const CacheStats& from) {
    cache.peak_entries = std::max(cache.peak_entries, from.peak_entries);
    cache.peak_bytes = std::max(cache.peak_bytes, from.peak_bytes);
    cache.evictions += from.evictions;
  };
  const MutexLock lock(mutex_);
  carry_on(usage_.shapes, earlier.shapes);
  carry_on(usage_.tads, earlier.tads);
  usage_.unshared.peak = std::max(usage_.unshared.peak, earlier.unshared.peak);
  usage_.unshared.total = std::max(usage_.unshared.total, earlier.unshared.total);
}

size_t Store::headroom_allowance() const {
  const MutexLock lock(mutex_);
  return headroom_.allowance();
}

void Store::Check() {
  Usage found;
  HeadroomBudget found_headroom(0);
  size_t end = 0;
  size_t cold_bytes = 0;
  size_t cold_in_small_zone = 0;
  const size_t boundary = Access(*this)->placement.zone(SizeClass::kSmall).end;
  std::unordered_map<const Record*, int64_t> unexplained_refs;
  Visit(Offset::kNone, SIZE_MAX, [&](const Record& record) {
    mutex_.AssumeLocked();
    const Offset offset = arena_.view().OffsetOf(&record);
    const Range block = BlockAt(arena_.view(), offset);
    Require(
        std::exchange(end, block.end) <= block.begin && !contents_.placement.HasFreeBytes(block),
        "a record shares no byte with another or with a hole");
    Require(contents_.ranking.cold().Contains(offset) != record.eviction_state.hot,
            "a record is hot or cold");
    uint32_t packs = 0;
    contents_.pack_lists.Visit(record, SIZE_MAX, [&](Offset) { ++packs; });
    Require(packs == record.refs.load(), "a record's packs are in its list");

    Count(found, record);
    if (record.kind == Kind::kTable) found_headroom.AddTable(record);
    found.heap_bytes += block.size();
    cold_bytes += record.eviction_state.hot ? 0 : block.size();
    cold_in_small_zone += record.eviction_state.hot || block.begin >= boundary ? 0 : block.size();
    unexplained_refs[&record] += record.refs.load();
    if (!record.key().is_tad()) return;
    for (const Record* part : PackLists::PartsOf(record)) --unexplained_refs[part];
  });
  for (const auto& [record, refs] : unexplained_refs) {
    Require(refs == 0, "a record's count is the number of packs that use it");
  }
  Require(usage().heap_bytes == found.heap_bytes, "the heap's blocks are the records");
  const MutexLock lock(mutex_);
  contents_.placement.Check();
  Require(cold_bytes == contents_.ranking.tally(SizeClass::kSmall).cold_bytes +
                            contents_.ranking.tally(SizeClass::kLarge).cold_bytes,
          "cold bytes are counted exactly");
  contents_.ranking.MoveBoundary(boundary);
  Require(contents_.ranking.cold_bytes_in(SizeClass::kSmall) == cold_in_small_zone &&
              contents_.ranking.cold_bytes_in(SizeClass::kLarge) == cold_bytes - cold_in_small_zone,
          "each zone's cold bytes are counted exactly");
  Require(
      found.shapes.entries == usage_.shapes.entries && found.shapes.bytes == usage_.shapes.bytes &&
          found.tads.entries == usage_.tads.entries && found.tads.bytes == usage_.tads.bytes &&
          found.unshared.now == usage_.unshared.now && found_headroom.bytes() == headroom_.bytes(),
      "entries and bytes are counted exactly");
}

}  // namespace shapecache::internal
