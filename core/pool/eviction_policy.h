#pragma once

#include <cstddef>
#include <optional>

#include "core/pool/hands.h"
#include "core/pool/window_search.h"

namespace shapecache::internal {

// Chooses what to evict, and moves the boundary between the zones. Its choices are only proposals:
// Sweeper makes them safe.
//
// Only the running sweep may call it.
class EvictionPolicy {
 public:
  // One sweep's work.
  struct Plan {
    Range window;    // The request fits once this is empty. It has no held record.
    Victims others;  // Cold records elsewhere, which make room for the requests that follow.
  };

  EvictionPolicy(Store& store, Hands& hands, WindowSearch& windows)
      : store_(store), hands_(hands), windows_(windows) {}

  // These return nothing if held records leave no room. They free up to about `batch` bytes, or
  // `size` if that is more.
  [[nodiscard]] std::optional<Plan> PlanForBlock(size_t size, size_t batch);
  // The cheapest of a few windows at the request's end of the heap, whatever their zone.
  [[nodiscard]] std::optional<Plan> PlanAnywhere(size_t size);
  // Evicting any records frees their nodes.
  [[nodiscard]] std::optional<Plan> PlanToFreeNodes(size_t batch);
  // Makes room for one more chunk of nodes. Returns nothing if the index cannot grow, or should
  // not.
  [[nodiscard]] std::optional<Plan> PlanToAddNodes();

 private:
  // The window at the boundary, for a zone that should grow.
  [[nodiscard]] std::optional<Plan> PlanToGrow(SizeClass zone, size_t bytes);
  // A window for tables, there or behind it. Its wanted records take less time to make again than
  // `size` and `batch` take to fill.
  [[nodiscard]] std::optional<Plan> PlanOverUnusedRecords(size_t size, size_t batch);

  Store& store_;
  Hands& hands_;
  WindowSearch& windows_;
};

}  // namespace shapecache::internal
