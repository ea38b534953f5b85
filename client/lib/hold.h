#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/arena/hazard.h"
#include "core/arena/lease_layout.h"
#include "core/arena/record.h"

namespace shapecache::internal {

class Attachment;

// The reference-counted control block that a handle and its copies share. One reference to it is
// called a share.
//
// The hold of a record in the pool owns one cell of a lease, a hazard pointer that keeps the daemon
// from freeing the record. A hold never moves to another cell, because the daemon's scan could miss
// it in both. The hold of a private copy has no cell, and is at the start of the copy's allocation.
struct Hold {
  // The number of handles minus one, so that a sole owner never has to write it.
  std::atomic<uint32_t> copies = 0;
  // The record of a live handle, or kNone. Unlike the cell, it is not set during a lookup. It is
  // set only while the cell is, so whatever a forked child finds here was protected at the fork.
  std::atomic<Offset> record = Offset::kNone;
  LeaseCell* cell = nullptr;         // Null for a private copy.
  Attachment* attachment = nullptr;  // Null for a private copy.
  Hold* next_free = nullptr;

  void Clear() noexcept {
    // Pairs with the load in ClientLease::InUseBy, which reads this instead of the cell once the
    // lease has ended.
    record.store(Offset::kNone, std::memory_order_release);
    hazard::Release(*cell);
  }
};

// Drops one share of a hold. For a record in the pool, this may take the process lock.
struct HoldReleaser {
  void operator()(Hold* hold) const noexcept;
};

// The internal form of a ShapeRef or a TadRef: a record, and one share of its hold.
struct RecordHandle {
  const Record* record = nullptr;
  std::unique_ptr<Hold, HoldReleaser> hold;

  explicit operator bool() const noexcept { return record != nullptr; }

  // Takes over one share of `hold`.
  static RecordHandle Adopt(const Record& record, Hold& hold) noexcept {
    return {&record, std::unique_ptr<Hold, HoldReleaser>(&hold)};
  }

  [[nodiscard]] RecordHandle Share() const noexcept { return Share(*record, *hold); }
  // Adds a share of `hold`. Another share must stay alive during the call.
  static RecordHandle Share(const Record& record, Hold& hold) noexcept {
    hold.copies.fetch_add(1, std::memory_order_relaxed);
    return Adopt(record, hold);
  }
};

}  // namespace shapecache::internal
