#include "client/lib/client_lease.h"

#include <algorithm>
#include <exception>
#include <new>
#include <utility>

#include "core/arena/hazard.h"
#include "core/arena/lease_file.h"

namespace shapecache::internal {

ClientLease::ClientLease(int fd, const Welcome& welcome, Attachment& owner)
    : owner_(owner),
      allowed_handles_(welcome.max_handles),
      allowed_pins_(welcome.max_pins),
      memory_(Mapping::Unlocked(fd, LeaseFileSizeFor(full_capacity()), Access::kReadWrite)),
      holds_(Mapping::Unlocked(-1, size_t{full_capacity()} * sizeof(Hold), Access::kReadWrite)) {
  SetCapacity(HoldsThatFit(SealedFileSize(fd)));
  free_counters_.reserve(LeaseLayout::kMaxThreads);
}

void ClientLease::SetCapacity(uint32_t capacity) noexcept {
  capacity_ = std::min(capacity, full_capacity());
  const uint32_t for_pins =
      std::min({allowed_pins_, pins_ + (capacity_ - cells_used_) / 2, capacity_});
  max_handles_ = std::min(allowed_handles_, capacity_ - for_pins);
}

Hold* ClientLease::TakeHold() noexcept {
  if (free_holds_ != nullptr) return std::exchange(free_holds_, free_holds_->next_free);
  if (cells_used_ >= std::min(max_handles() + pins_, capacity_)) return nullptr;
  const uint32_t index = cells_used_++;
  hazard::UseCells(layout(), cells_used_);
  return new (&holds()[index]) Hold{.cell = &layout().cells()[index], .attachment = &owner_};
}

void ClientLease::Return(Hold& hold) noexcept {
  hold.next_free = std::exchange(free_holds_, &hold);
}

HitCounters& ClientLease::TakeCounters() noexcept {
  if (!free_counters_.empty()) {
    HitCounters& counters = *free_counters_.back();
    free_counters_.pop_back();
    return counters;
  }
  counters_used_ = std::min(counters_used_ + 1, LeaseLayout::kMaxThreads);
  layout().threads_used.store(counters_used_);
  return layout().hits[counters_used_ - 1];
}

void ClientLease::Return(HitCounters& counters) noexcept {
  // The last ones are the shared ones, and are never free.
  if (&counters != &layout().hits.back()) free_counters_.push_back(&counters);
}

void ClientLease::MoveTo(Mapping& memory, uint32_t capacity) {
  memory_.ReplaceWith(memory);
  SetCapacity(capacity);
  hazard::UseCells(layout(), cells_used_);
  layout().threads_used.store(counters_used_);
  // This also clears the cells of the parent's other threads, if they were inside a lookup.
  for (Hold& hold : holds()) hold.cell->store(hold.record.load());
}

void ClientLease::StopWriting() noexcept {
  for (Hold& hold : holds()) hold.cell = &hold.record;
  counters_used_ = 0;
}

bool ClientLease::Drained() noexcept {
  while (cells_drained_ < cells_used_ && InUseBy(holds()[cells_drained_]) == Offset::kNone) {
    ++cells_drained_;
  }
  return cells_drained_ == cells_used_;
}

bool ClientLease::ListRecords(std::vector<Offset>& records) const {
  for (const Hold& hold : holds().subspan(cells_drained_)) {
    const Offset record = InUseBy(hold);
    if (record == Offset::kNone) continue;
    if (record != hold.record.load()) return false;
    records.push_back(record);
  }
  return true;
}

void ClientLease::End() noexcept try {
  if (std::exchange(ended_, true)) return;
  hits_at_end_ = hits();
  counters_used_ = 0;
  memory_.ReplaceWithZeros(Access::kReadWrite);
} catch (const std::exception&) {
  // The lease then lasts until the destructor.
}

uint64_t ClientLease::handles() const noexcept {
  return std::ranges::count_if(holds(), [](const Hold& hold) {
    return hold.record.load(std::memory_order_relaxed) != Offset::kNone;
  });
}

uint64_t ClientLease::hits() const noexcept {
  uint64_t hits = hits_at_end_;
  for (const HitCounters& thread : std::span(layout().hits).first(counters_used_)) {
    hits += thread.shape_hits.load(std::memory_order_relaxed) +
            thread.tad_hits.load(std::memory_order_relaxed);
  }
  return hits;
}

}  // namespace shapecache::internal
