#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/arena/hazard.h"
#include "core/arena/lease_layout.h"
#include "core/arena/record.h"

namespace shapecache::internal {

class Attachment;

// What a handle and its copies share. A shared record's hold owns one cell of a lease, and never
// changes cell: a scan could miss a hold that moved. A private copy's hold heads its allocation.
struct Hold {
  // Handles beyond the first, so that a sole owner need never write it.
  std::atomic<uint32_t> copies = 0;
  // The record of a live handle. A cell is also set during a lookup, and this is not. It is set
  // only while the cell is, so whatever a forked child finds here was protected at the fork.
  std::atomic<Offset> record = Offset::kNone;
  LeaseCell* cell = nullptr;         // Null for a private copy,
  Attachment* attachment = nullptr;  // as is this.
  Hold* next_free = nullptr;

  void Clear() noexcept {
    // Pairs with the loads in ClientLease, which go by this once the lease has ended.
    record.store(Offset::kNone, std::memory_order_release);
    hazard::Release(*cell);
  }
};

// Lets go of one handle's share. For a shared record, this may take the process lock.
struct HoldReleaser {
  void operator()(Hold* hold) const noexcept;
};

// A record with one share of its hold: a handle without its public type.
struct RecordHandle {
  const Record* record = nullptr;
  std::unique_ptr<Hold, HoldReleaser> hold;

  explicit operator bool() const noexcept { return record != nullptr; }

  // Takes over one share of `hold`.
  static RecordHandle Adopt(const Record& record, Hold& hold) noexcept {
    return {&record, std::unique_ptr<Hold, HoldReleaser>(&hold)};
  }

  [[nodiscard]] RecordHandle Share() const noexcept { return Share(*record, *hold); }
  // Somebody must keep `hold` during the call.
  static RecordHandle Share(const Record& record, Hold& hold) noexcept {
    hold.copies.fetch_add(1, std::memory_order_relaxed);
    return Adopt(record, hold);
  }
};

}  // namespace shapecache::internal
