#include "core/pool/lease.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

// Years of hits for one thread, and small enough that sums of lies do not wrap in practice.
constexpr uint64_t kMaxCount = uint64_t{1} << 53;

uint64_t Read(const std::atomic<uint64_t>& counter) {
  return std::min(counter.load(std::memory_order_relaxed), kMaxCount);
}

void RaiseTo(uint64_t& counter, uint64_t value) {
  counter = std::max(counter, std::min(value, kMaxCount));
}

}  // namespace

LeaseCounters& LeaseCounters::operator+=(const LeaseCounters& other) noexcept {
  shape_hits += other.shape_hits;
  tad_hits += other.tad_hits;
  for (size_t i = 0; i < kFallbackCount; ++i) fallbacks[i] += other.fallbacks[i];
  return *this;
}

Mapping Lease::Map(int fd, uint32_t cell_count) {
  const size_t needed = LeaseLayout::SizeFor(cell_count);
  if (const size_t size = SealedFileSize(fd); size < needed) {
    throw Error(ErrorCode::kInvalidArgument, "the lease has " + std::to_string(size) +
                                                 " bytes, and needs " + std::to_string(needed));
  }
  return Mapping::Shared(fd, needed, Access::kRead);
}

Lease::Lease(Mapping memory, Peer peer) : memory_(std::move(memory)), peer_(std::move(peer)) {}

void Lease::Grant(uint32_t sequence, const std::vector<Offset>& records, uint64_t hits) {
  const std::lock_guard lock(mutex_);
  granted_sequence_ = sequence;
  granted_ = records;
  served_hits_ += hits;
  served_misses_ += records.size() - hits;
}

void Lease::ReadHolds(std::vector<Offset>& held) const {
  held.clear();
  {
    // The grant comes before the cells. The client sets its cells before it acknowledges or asks
    // again, so a hold that passes from the one to the other is seen in at least one.
    const std::lock_guard lock(mutex_);
    if (static_cast<int32_t>(layout().acknowledged.load() - granted_sequence_) < 0) held = granted_;
  }
  const size_t cell_count = (memory_.size() - sizeof(LeaseLayout)) / sizeof(LeaseCell);
  const size_t used = std::min<size_t>(layout().cells_used.load(), cell_count);
  for (const LeaseCell& cell : std::span(layout().cells(), used)) {
    // Also pairs with the release that clears a cell: the client's reads come before any reuse.
    if (const Offset record = cell.load(); record != Offset::kNone) held.push_back(record);
  }
}

LeaseCounters Lease::counters() const {
  uint64_t shape_hits = 0;
  uint64_t tad_hits = 0;
  const size_t used = std::min(layout().lanes_used.load(), LeaseLayout::kLaneCount);
  for (const Lane& lane : std::span(layout().lanes).first(used)) {
    shape_hits += Read(lane.shape_hits);
    tad_hits += Read(lane.tad_hits);
  }
  const std::lock_guard lock(mutex_);
  RaiseTo(counters_.shape_hits, shape_hits);
  RaiseTo(counters_.tad_hits, tad_hits);
  for (size_t i = 0; i < kFallbackCount; ++i) {
    RaiseTo(counters_.fallbacks[i], Read(layout().fallbacks[i]));
  }
  return counters_;
}

uint64_t Lease::old_arena_bytes() const { return Read(layout().old_arena_bytes); }

ClientInfo Lease::Describe() const {
  const LeaseCounters own = counters();
  const std::lock_guard lock(mutex_);
  return {.peer = peer_,
          .hits = own.shape_hits + own.tad_hits + served_hits_,
          .misses = served_misses_,
          .fallbacks = ToStats(own.fallbacks).total()};
}

}  // namespace shapecache::internal
