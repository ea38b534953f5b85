// Records in this process's own memory, in the arena's format. Each allocation starts with a Hold.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/lib/hold.h"
#include "core/arena/table_family.h"
#include "core/shape/key.h"
#include "core/shape/tad_plan.h"

namespace shapecache::internal {

// From this size on, freeing a table may return its pages to the system. No other record is as
// large.
inline constexpr size_t kLargePrivateTableBytes = size_t{64} << 10;

// The keys must be valid.
RecordHandle MakePrivateShape(const Key& key);
RecordHandle MakePrivateTable(TableFamily& family,
                              int64_t count);  // Leaves the offsets to be filled.
// The pack has its own shape, and keeps `table`, which other packs may share.
RecordHandle MakePrivatePack(const Key& key, const TadPlan& plan, RecordHandle table);

// A shape, or a pack with a table of its own.
RecordHandle MakePrivateCopy(const Key& key);

// Another share of a table that somebody keeps during the call.
RecordHandle SharePrivateTable(const Record& table) noexcept;

void FreePrivateCopy(Hold& hold) noexcept;

// The size of the record's own allocation. A pack's does not include its table.
size_t PrivateCopyBytes(const Record& record) noexcept;

}  // namespace shapecache::internal
