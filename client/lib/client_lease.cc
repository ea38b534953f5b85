#include "client/lib/client_lease.h"

#include <algorithm>
#include <new>
#include <utility>

namespace shapecache::internal {

UniqueFd ClientLease::CreateFile() {
  return CreateMemoryFile("shapecache-lease", LeaseLayout::SizeFor(LeaseLayout::kMaxCells));
}

ClientLease::ClientLease(int fd, uint32_t cell_count, Attachment& owner)
    : owner_(owner),
      cell_count_(cell_count),
      memory_(Mapping::Shared(fd, LeaseLayout::SizeFor(cell_count), Access::kReadWrite)),
      holds_(Mapping::Private(cell_count * sizeof(Hold))) {
  free_lanes_.reserve(LeaseLayout::kLaneCount);
}

Hold* ClientLease::TakeHold() noexcept {
  if (free_holds_ != nullptr) return std::exchange(free_holds_, free_holds_->next_free);
  if (cells_used_ == cell_count_) return nullptr;
  const uint32_t index = cells_used_++;
  // Precedes R1 for this cell, so a scan that must see the cell also looks this far.
  layout().cells_used.store(cells_used_);
  return new (&holds()[index]) Hold{.cell = &layout().cells()[index], .attachment = &owner_};
}

void ClientLease::Return(Hold& hold) noexcept {
  hold.next_free = std::exchange(free_holds_, &hold);
}

Lane& ClientLease::TakeLane() noexcept {
  if (!free_lanes_.empty()) {
    Lane& lane = *free_lanes_.back();
    free_lanes_.pop_back();
    return lane;
  }
  lanes_used_ = std::min(lanes_used_ + 1, LeaseLayout::kLaneCount);
  layout().lanes_used.store(lanes_used_);
  return layout().lanes[lanes_used_ - 1];
}

void ClientLease::Return(Lane& lane) noexcept {
  // The last lane is the shared one, and is never free.
  if (&lane != &layout().lanes.back()) free_lanes_.push_back(&lane);
}

void ClientLease::MoveTo(int fd) {
  if (fd < 0) {
    memory_.ReplaceWithZeros(Access::kReadWrite);
  } else {
    memory_.ReplaceWithFile(fd);
  }
  layout().cells_used.store(cells_used_);
  layout().lanes_used.store(lanes_used_);
  for (Hold& hold : holds()) {
    const Offset record = hold.record.load();
    if (record == Offset::kNone) continue;
    // If this overwrites the store of a concurrent Clear, it synchronises with it, and the second
    // look at `record` undoes it.
    hold.cell->exchange(record);
    if (hold.record.load() == Offset::kNone) hold.cell->store(Offset::kNone);
  }
}

bool ClientLease::Drained() noexcept {
  while (cells_drained_ < cells_used_ && layout().cells()[cells_drained_].load() == Offset::kNone) {
    ++cells_drained_;
  }
  return cells_drained_ == cells_used_;
}

uint64_t ClientLease::handles() const noexcept {
  return std::ranges::count_if(holds(), [](const Hold& hold) {
    return hold.record.load(std::memory_order_relaxed) != Offset::kNone;
  });
}

uint64_t ClientLease::hits() const noexcept {
  uint64_t hits = 0;
  for (const Lane& lane : std::span(layout().lanes).first(lanes_used_)) {
    hits += lane.shape_hits.load(std::memory_order_relaxed) +
            lane.tad_hits.load(std::memory_order_relaxed);
  }
  return hits;
}

}  // namespace shapecache::internal
