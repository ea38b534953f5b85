#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "client/lib/hold.h"
#include "core/arena/lease_layout.h"
#include "core/os/mapping.h"
#include "core/wire/handshake.h"

namespace shapecache::internal {

// The client's side of a lease. It hands out the cells, each with its Hold, and the hit counters.
// It needs no descriptor: the daemon honours a lease for as long as it is mapped.
//
// Its owner guards it with the process lock. Holds and counters that were handed out need no lock.
class ClientLease {
 public:
  ClientLease(int fd, const Welcome& welcome, Attachment& owner);

  // Null if the client has as many as it may.
  Hold* TakeHold() noexcept;
  void Return(Hold& hold) noexcept;

  // Each pin raises the limit on holds by one, while there is room.
  [[nodiscard]] bool has_room_for_pin() const noexcept { return pins_ < max_pins(); }
  void AddPin() noexcept { ++pins_; }
  void RemovePin() noexcept { --pins_; }

  // Past LeaseLayout::kMaxThreads, threads share counters and lose some counts.
  HitCounters& TakeCounters() noexcept;
  void Return(HitCounters& counters) noexcept;

  // These two are for a forked child, whose lease is still its parent's. Counts start again from 0.

  // Puts `memory`, which has room for `capacity` holds, in the lease's place. Throws Error, and
  // changes nothing, if it cannot.
  void MoveTo(Mapping& memory, uint32_t capacity);
  // Keeps the parent's lease mapped, and no longer writes to it. Only a retired attachment can.
  void StopWriting() noexcept;

  // These are for a retired attachment only.

  // Whether nothing is held. It skips the holds that it has once found clear.
  [[nodiscard]] bool Drained() noexcept;
  // Adds the records of the live handles. Returns false if a lookup may still give another.
  [[nodiscard]] bool ListRecords(std::vector<Offset>& records) const;
  // For when no handle needs the daemon's protection any more, and no lookup can succeed. The
  // lease's addresses stay writable, for the handles and lookups that are left.
  void End() noexcept;
  [[nodiscard]] bool ended() const noexcept { return ended_; }
  // For a forked child.
  void ForgetHitsOfEndedLease() noexcept { hits_at_end_ = 0; }

  // How many holds the daemon allows.
  [[nodiscard]] uint32_t full_capacity() const noexcept { return allowed_handles_ + allowed_pins_; }
  // Whether `ulimit -f` kept the file too short for those. Handles and pins then split the room.
  [[nodiscard]] bool is_short() const noexcept { return capacity_ < full_capacity(); }
  [[nodiscard]] uint32_t max_handles() const noexcept { return max_handles_; }
  [[nodiscard]] uint32_t max_pins() const noexcept {
    return std::min(allowed_pins_, capacity_ - max_handles_);
  }
  // Those that were ever handed out.
  [[nodiscard]] std::span<Hold> holds() const noexcept {
    return {reinterpret_cast<Hold*>(holds_.data()), cells_used_};
  }
  [[nodiscard]] uint64_t handles() const noexcept;
  [[nodiscard]] uint64_t hits() const noexcept;
  [[nodiscard]] size_t mapped_size() const noexcept { return memory_.size(); }
  [[nodiscard]] LeaseLayout& layout() const noexcept {
    return *reinterpret_cast<LeaseLayout*>(memory_.data());
  }

 private:
  // Keeps half of the unused cells for pins, if the lease is short.
  void SetCapacity(uint32_t capacity) noexcept;
  // The record that a handle, or a lookup in flight, may be reading through `hold`.
  [[nodiscard]] Offset InUseBy(const Hold& hold) const noexcept {
    return ended_ ? hold.record.load() : hold.cell->load();
  }

  Attachment& owner_;
  const uint32_t allowed_handles_;
  const uint32_t allowed_pins_;
  uint32_t capacity_ = 0;
  uint32_t max_handles_ = 0;
  Mapping memory_;
  Mapping holds_;
  uint32_t cells_used_ = 0;
  uint32_t cells_drained_ = 0;
  uint32_t pins_ = 0;
  Hold* free_holds_ = nullptr;
  uint32_t counters_used_ = 0;
  std::vector<HitCounters*> free_counters_;
  bool ended_ = false;
  uint64_t hits_at_end_ = 0;
};

}  // namespace shapecache::internal
