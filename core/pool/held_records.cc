#include "core/pool/held_records.h"

#include <algorithm>
#include <cstdint>

namespace shapecache::internal {
namespace {

constexpr size_t kNanosecondsPerLease = 200;
constexpr size_t kNanosecondsPerCell = 1;
constexpr size_t kNanosecondsPerRecord = 50;

}  // namespace

bool HeldRecords::Scan(const LeaseRegistry& leases) {
  records_.Clear();
  bytes_ = {};
  const std::optional<LeaseRegistry::ScanSize> size = leases.Scan(records_);
  if (!size) {
    records_.Clear();
    return false;
  }
  scan_cost_ = size->leases * kNanosecondsPerLease + size->cells * kNanosecondsPerCell +
               Resolve() * kNanosecondsPerRecord;
  return true;
}

size_t HeldRecords::Resolve() {
  size_t count = 0;
  const auto tally = [&](const Record& record) {
    const size_t size = BlockSizeOf(record);
    bytes_[SizeClassOf(size)] += size;
    ++count;
  };
  Store::Access store(store_);
  for (Range rest{0, SIZE_MAX}; const std::optional<Offset> offset = records_.First(rest);) {
    store.Step();
    rest.begin = BytesTo(*offset) + kGranule;
    if (!store->live.Contains(*offset)) {
      records_.Erase(*offset);
      continue;
    }
    const auto& record = arena_.At<Record>(*offset);
    tally(record);
    if (!record.key().is_tad()) continue;
    for (const Record* part : PackLists::PartsOf(record)) {
      // This loop is yet to come to a part that lies higher.
      if (records_.Insert(arena_.OffsetOf(part)) && part < &record) tally(*part);
    }
  }
  return count;
}

std::optional<Range> HeldRecords::FarthestIn(Range range, Prefer from) const {
  const std::optional<Offset> record = from == Prefer::kLowest
                                           ? records_.Last({0, range.end})
                                           : FirstOverlapping(records_, arena_, range);
  if (!record || !BlockAt(arena_, *record).Overlaps(range)) return std::nullopt;
  return BlockAt(arena_, *record);
}

std::optional<Range> HeldRecords::FindGap(size_t size, Range within, Prefer prefer) const {
  while (within.size() >= size) {
    const Range gap = PieceOf(within, size, prefer);
    // Going past the farthest obstacle spares a look at the nearer ones.
    const std::optional<Range> obstacle = FarthestIn(gap, prefer);
    if (!obstacle) return gap;
    within = RangeBeyond(*obstacle, within, prefer);
  }
  return std::nullopt;
}

size_t HeldRecords::LargestGap(Range within) const {
  size_t largest = 0;
  while (const std::optional<Range> gap = FindGap(largest + kGranule, within, Prefer::kLowest)) {
    within.begin = gap->begin;
    const std::optional<Offset> next = records_.First(within);
    largest = (next ? BytesTo(*next) : within.end) - within.begin;
  }
  return largest;
}

}  // namespace shapecache::internal
