// The order in which keys are copied to a resized pool, and written to the state file.
//
// 1. First come the entries that are held or were used lately, and then the hot ones that were used
//    earlier. In each of these groups shapes come before packs, since one pack's table can take the
//    room of thousands of shapes.
// 2. Then come the hot entries that were never used again, and last the cold ones, which are next
//    to be evicted.
//
// Within a group, entries come in address order, which in a pool that has never been full is the
// order of their arrival. So a state file that is loaded and saved again keeps its order.
//
// Of the packs that share a table, the longest comes first, so that they share one table again. If
// a short one came first, it would get a table of its own, and the keys might no longer fit. If
// they cannot all fit anyway, a longer pack moves ahead only of packs that are no hotter than it
// is.
#pragma once

#include <functional>

#include "core/pool/arena.h"
#include "core/pool/offset_set.h"
#include "core/pool/store.h"

namespace shapecache::internal {

// Implements Pool::VisitHottestFirst. `held` has the records that workers hold. `all_may_fit` says
// whether the destination is large enough for everything in `store`.
void VisitHottestFirst(const Arena& arena, Store& store, const OffsetSet& held, bool all_may_fit,
                       const std::function<bool(const Key&, bool used)>& visit);

}  // namespace shapecache::internal
