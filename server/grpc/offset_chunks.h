#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "core/shape/tad_plan.h"

namespace shapecache::server {

// A pack's offsets, a run at a time. They are computed from the plan, not read from the pool, so
// that a reader who stalls keeps no table from being evicted.
class OffsetChunks {
 public:
  OffsetChunks() = default;
  explicit OffsetChunks(internal::TadPlan plan) : plan_(std::move(plan)) {}

  [[nodiscard]] int64_t position() const { return position_; }
  [[nodiscard]] int64_t remaining() const { return plan_.count - position_; }

  // Writes the next offsets. `chunk` is no longer than `remaining()`.
  void Fill(std::span<int64_t> chunk);

 private:
  [[nodiscard]] int64_t OffsetAt(int64_t index) const;

  internal::TadPlan plan_;
  int64_t position_ = 0;
};

}  // namespace shapecache::server
