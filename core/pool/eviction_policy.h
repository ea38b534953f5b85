#pragma once

#include <cstddef>
#include <optional>

#include "core/pool/clock_hands.h"
#include "core/pool/window_search.h"

namespace shapecache::internal {

// Chooses what to evict, and moves the boundary between the zones of small and large records (see
// Placement). Its choices are only proposals: Sweeper checks that no worker holds a record before
// it frees it.
//
// Not thread-safe. Only the running sweep may call it.
class EvictionPolicy {
 public:
  // What one sweep should evict.
  struct Plan {
    // The range of the heap to empty, in which the request then fits. The latest scan of the leases
    // found no held record in it.
    Range window;
    Victims others;  // Cold records elsewhere, which make room for the requests that follow.
  };

  EvictionPolicy(Store& store, ClockHands& hands, WindowSearch& windows)
      : store_(store), hands_(hands), windows_(windows) {}

  // Plans room for a block of `size` bytes, and for later requests: up to about `batch` bytes in
  // all, or `size` if that is more. This and the next two return nothing if held records leave no
  // room.
  [[nodiscard]] std::optional<Plan> PlanForBlock(size_t size, size_t batch);
  // Plans to empty the cheapest of a few windows of `size` bytes, whatever zone they are in. It
  // looks from the bottom of the heap for a small block, and from the top for a large one.
  [[nodiscard]] std::optional<Plan> PlanAnywhere(size_t size);
  // Plans to evict about `batch` bytes of records, so that their trie nodes become free. Any
  // records will do, so the plan has no window.
  [[nodiscard]] std::optional<Plan> PlanToFreeNodes(size_t batch);
  // Plans room for one more chunk of trie nodes. Returns nothing if there is no window for it, or
  // if a hot record is in the way and Placement::ExtendNodesAhead refuses.
  [[nodiscard]] std::optional<Plan> PlanToAddNodes();

 private:
  // Grows `zone` by a window of `bytes` at the boundary, and plans to empty that window. Returns
  // nothing if the zone should not grow, or if the window would cost too much.
  [[nodiscard]] std::optional<Plan> PlanToGrow(SizeClass zone, size_t bytes);
  // Plans a window for tables at the boundary, or else among the small records. Remaking the wanted
  // records in it (see Appraisal) must take no longer than filling `size + batch` bytes of tables.
  [[nodiscard]] std::optional<Plan> PlanOverUnusedRecords(size_t size, size_t batch);

  Store& store_;
  ClockHands& hands_;
  WindowSearch& windows_;
};

}  // namespace shapecache::internal
