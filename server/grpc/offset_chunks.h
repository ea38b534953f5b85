#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "core/shape/tad_plan.h"

namespace shapecache::server {

// Produces a pack's offsets, one chunk at a time. It computes them from the TadPlan and does not
// read them from the pool, so that a stalled reader cannot keep a table from being evicted.
class OffsetChunks {
 public:
  OffsetChunks() = default;
  explicit OffsetChunks(internal::TadPlan plan) : plan_(std::move(plan)) {}

  [[nodiscard]] int64_t position() const { return position_; }
  [[nodiscard]] int64_t remaining() const { return plan_.count - position_; }

  // Fills `chunk` with the next offsets. It must be no longer than `remaining()`.
  void Fill(std::span<int64_t> chunk);

 private:
  [[nodiscard]] int64_t OffsetAt(int64_t index) const;

  internal::TadPlan plan_;
  int64_t position_ = 0;
};

}  // namespace shapecache::server
