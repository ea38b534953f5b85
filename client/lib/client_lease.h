#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "client/lib/hold.h"
#include "core/arena/lease_layout.h"
#include "core/os/mapping.h"
#include "core/os/unique_fd.h"

namespace shapecache::internal {

// The client's side of a lease: it hands out the cells, each with its Hold, and the lanes.
//
// Call under the process lock. Holds and lanes that are handed out are used without it.
class ClientLease {
 public:
  // A file for a lease of any size.
  static UniqueFd CreateFile();

  ClientLease(int fd, uint32_t cell_count, Attachment& owner);

  // Null if every cell is handed out.
  Hold* TakeHold() noexcept;
  void Return(Hold& hold) noexcept;

  // Past LeaseLayout::kLaneCount threads, lanes are shared and lose some counts.
  Lane& TakeLane() noexcept;
  void Return(Lane& lane) noexcept;

  // In a forked child: puts `fd`, or private memory if it is -1, at the lease's address, and fills
  // in the holds. Counters start again from 0. Other threads may release meanwhile, but not hold.
  void MoveTo(int fd);

  // Whether no cell is set. For a retired attachment only: it skips the cells once found clear.
  [[nodiscard]] bool Drained() noexcept;

  [[nodiscard]] uint32_t cell_count() const noexcept { return cell_count_; }
  // Those that were ever handed out.
  [[nodiscard]] std::span<Hold> holds() const noexcept {
    return {reinterpret_cast<Hold*>(holds_.data()), cells_used_};
  }
  [[nodiscard]] uint64_t handles() const noexcept;
  [[nodiscard]] uint64_t hits() const noexcept;
  [[nodiscard]] LeaseLayout& layout() const noexcept {
    return *reinterpret_cast<LeaseLayout*>(memory_.data());
  }

 private:
  Attachment& owner_;
  const uint32_t cell_count_;
  Mapping memory_;
  Mapping holds_;
  uint32_t cells_used_ = 0;
  uint32_t cells_drained_ = 0;
  Hold* free_holds_ = nullptr;
  uint32_t lanes_used_ = 0;
  std::vector<Lane*> free_lanes_;
};

}  // namespace shapecache::internal
