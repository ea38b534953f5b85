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

// The client's side of a lease: the memory file in which a client tells the daemon which records it
// holds. Each cell of the lease is a hazard pointer to one record (see hazard.h). This class hands
// out the cells, each paired with a Hold, and the threads' hit counters. It keeps no descriptor,
// because the daemon honours a lease for as long as it is mapped.
//
// Its owner guards it with the process lock. Holds and counters that were handed out need no lock.
class ClientLease {
 public:
  ClientLease(int fd, const Welcome& welcome, Attachment& owner);

  // Returns an unused hold, or null if the client has reached its limit on holds.
  Hold* TakeHold() noexcept;
  void Return(Hold& hold) noexcept;

  // Pins do not count against the cap on handles, so each one raises the limit on holds by one. A
  // lease has room for max_pins() of them.
  [[nodiscard]] bool has_room_for_pin() const noexcept { return pins_ < max_pins(); }
  void AddPin() noexcept { ++pins_; }
  void RemovePin() noexcept { --pins_; }

  // Returns hit counters for one thread. Beyond LeaseLayout::kMaxThreads, threads share counters
  // and may lose some counts.
  HitCounters& TakeCounters() noexcept;
  void Return(HitCounters& counters) noexcept;

  // The next two are for a forked child, which still maps its parent's lease. Both restart the hit
  // counts from 0.

  // Moves `memory`, the child's own lease with room for `capacity` holds, to this lease's address,
  // so that pointers to cells stay valid. Throws Error, and changes nothing, if it cannot.
  void MoveTo(Mapping& memory, uint32_t capacity);
  // Keeps the parent's lease mapped, but never writes to it again. The attachment must be retired.
  void StopWriting() noexcept;

  // Drained, ListRecords and End may be called only once the attachment is retired.

  // Returns whether no hold is in use. A retired attachment gives out no new handle, so this does
  // not check again the holds that an earlier call found clear.
  [[nodiscard]] bool Drained() noexcept;
  // Appends the records of the live handles to `records`. Returns false if a lookup is in flight,
  // since that may still produce another handle.
  [[nodiscard]] bool ListRecords(std::vector<Offset>& records) const;
  // Ends the lease by mapping zero pages over it. Call it when no handle needs the daemon's
  // protection any more, and no lookup can succeed. The addresses stay writable, because the
  // remaining handles and lookups still write to their cells.
  void End() noexcept;
  [[nodiscard]] bool ended() const noexcept { return ended_; }
  // Resets the hit count in a forked child, which must not report its parent's hits.
  void ForgetHitsOfEndedLease() noexcept { hits_at_end_ = 0; }

  // Returns how many holds the daemon allows, for handles and pins together.
  [[nodiscard]] uint32_t full_capacity() const noexcept { return allowed_handles_ + allowed_pins_; }
  // Returns whether `ulimit -f` made the lease file too small for full_capacity(). Handles and pins
  // then split the room that there is. Raise the limit, here or for the daemon, to avoid that.
  [[nodiscard]] bool is_short() const noexcept { return capacity_ < full_capacity(); }
  [[nodiscard]] uint32_t max_handles() const noexcept { return max_handles_; }
  [[nodiscard]] uint32_t max_pins() const noexcept {
    return std::min(allowed_pins_, capacity_ - max_handles_);
  }
  // Returns every hold that was ever handed out, including those that are free again.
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
  // Sets how many holds fit. If that is fewer than the daemon allows, it reserves up to half of the
  // unused cells for pins.
  void SetCapacity(uint32_t capacity) noexcept;
  // Returns the record that a handle, or a lookup in flight, may be reading through `hold`, or
  // kNone.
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
