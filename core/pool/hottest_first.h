// The order in which keys go to a resized pool, and to the state file.
//
// 1. Entries that are held or were used lately, and then those that were used before. In each group
//    shapes come before packs, since one pack's table can take the room of thousands of them.
// 2. The other entries, and last those that are next to be evicted.
//
// Within a group the order is that of the addresses, which in a pool that has never been full is
// that of arrival. So a state file that is loaded and saved again keeps its order.
//
// A table's longest pack comes before its others. They then share a table again, where a short one
// that came first would get one more, and the keys might no longer fit. If they cannot all fit
// anyway, only a pack that is as hot comes forward.
#pragma once

#include <functional>

#include "core/pool/arena.h"
#include "core/pool/offset_set.h"
#include "core/pool/store.h"

namespace shapecache::internal {

// See Pool::VisitHottestFirst.
void VisitHottestFirst(const Arena& arena, Store& store, const OffsetSet& held, bool all_may_fit,
                       const std::function<bool(const Key&, bool used)>& visit);

}  // namespace shapecache::internal
