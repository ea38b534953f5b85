#include "core/pool/lease.h"

#include <algorithm>
#include <cerrno>
#include <span>
#include <string>
#include <utility>

#include "core/arena/hazard.h"
#include "core/arena/lease_file.h"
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

// Returns the file's size.
size_t RequireSize(int fd, size_t needed) {
  const size_t size = SealedFileSize(fd);
  if (size >= needed) return size;
  throw Error(ErrorCode::kInvalidArgument, "the lease has " + std::to_string(size) +
                                               " bytes, and needs " + std::to_string(needed));
}

}  // namespace

LeaseCounters& LeaseCounters::operator+=(const LeaseCounters& other) noexcept {
  shape_hits += other.shape_hits;
  tad_hits += other.tad_hits;
  for (size_t i = 0; i < kFallbackCount; ++i) fallbacks[i] += other.fallbacks[i];
  return *this;
}

std::shared_ptr<Lease> Lease::Open(int fd, uint32_t max_holds, Peer peer) {
  const uint32_t holds = std::min(HoldsThatFit(RequireSize(fd, LeaseSizeFor(0))), max_holds);
  UniqueFd reopened = ReopenLeaseFile(fd);
  if (!reopened && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) {
    ThrowErrno("cannot open a lease");
  }
  // A mapping of `fd` itself keeps the client's lock alive.
  Mapping memory =
      Mapping::Shared(reopened ? reopened.get() : fd, LeaseSizeFor(holds), Access::kRead);
  return std::make_shared<Lease>(std::move(memory), std::move(peer), std::move(reopened));
}

std::shared_ptr<Lease> Lease::OpenVersion1(int fd, uint32_t cell_count, Peer peer) {
  const size_t size = LeaseLayout::SizeFor(cell_count);
  RequireSize(fd, size);
  return std::make_shared<Lease>(Mapping::Shared(fd, size, Access::kRead), std::move(peer));
}

Lease::Lease(Mapping memory, Peer peer, UniqueFd reopened)
    : memory_(std::move(memory)), reopened_(std::move(reopened)), peer_(std::move(peer)) {}

bool Lease::InUse() const noexcept { return watchable() && LeaseFileInUse(reopened_.get()); }

void Lease::Grant(uint32_t sequence, const std::vector<Offset>& records) {
  const MutexLock lock(mutex_);
  granted_sequence_ = sequence;
  granted_ = records;
}

void Lease::CountServed(uint64_t hits, uint64_t misses) {
  const MutexLock lock(mutex_);
  served_hits_ += hits;
  served_misses_ += misses;
}

void Lease::ReadHolds(std::vector<Offset>& held) const {
  held.clear();
  {
    const MutexLock lock(mutex_);
    if (!hazard::Acknowledged(layout(), granted_sequence_)) held = granted_;
  }
  hazard::ScanCells(layout(), capacity(), [&](Offset record) { held.push_back(record); });
}

uint32_t Lease::cells_used() const noexcept {
  return std::min(layout().cells_used.load(), capacity());
}

bool Lease::has_forked() const noexcept { return hazard::HasForked(layout()); }

LeaseCounters Lease::counters() const {
  uint64_t shape_hits = 0;
  uint64_t tad_hits = 0;
  const size_t used = std::min(layout().threads_used.load(), LeaseLayout::kMaxThreads);
  for (const HitCounters& thread : std::span(layout().hits).first(used)) {
    shape_hits += Read(thread.shape_hits);
    tad_hits += Read(thread.tad_hits);
  }
  const MutexLock lock(mutex_);
  RaiseTo(counters_.shape_hits, shape_hits);
  RaiseTo(counters_.tad_hits, tad_hits);
  for (size_t i = 0; i < kFallbackCount; ++i) {
    RaiseTo(counters_.fallbacks[i], Read(layout().fallbacks[i]));
  }
  return counters_;
}

OldArenaBytes Lease::old_arena_bytes() const {
  const uint64_t all = Read(layout().old_arena_bytes);
  const uint64_t copied =
      std::min(uint64_t{layout().old_arena_copy_kib.load(std::memory_order_relaxed)} << 10, all);
  return {.copied = copied, .whole = all - copied};
}

ClientInfo Lease::Describe() const {
  const LeaseCounters own = counters();
  const OldArenaBytes old = old_arena_bytes();
  const MutexLock lock(mutex_);
  return {.peer = peer_,
          .hits = own.shape_hits + own.tad_hits + served_hits_,
          .misses = served_misses_,
          .fallbacks = ToStats(own.fallbacks).total(),
          .old_arena_bytes = old.copied + old.whole};
}

void Lease::SetPeer(Peer peer) {
  const MutexLock lock(mutex_);
  peer_ = std::move(peer);
}

}  // namespace shapecache::internal
