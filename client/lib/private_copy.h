// Makes private copies: records that have the arena's format, but are in this process's own memory.
// Each allocation starts with a Hold.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/lib/hold.h"
#include "core/arena/table_family.h"
#include "core/shape/key.h"
#include "core/shape/tad_plan.h"

namespace shapecache::internal {

// Freeing a table of at least this size may return its pages to the system. Shapes and packs are
// always smaller.
inline constexpr size_t kLargePrivateTableBytes = size_t{64} << 10;

// All keys that are passed to these functions must be valid.
RecordHandle MakePrivateShape(const Key& key);
RecordHandle MakePrivateTable(TableFamily& family,
                              int64_t count);  // The caller must fill in the offsets.
// Makes a pack, with its sub-tensor shape in the same allocation. The pack keeps `table` alive, and
// other packs may share that table.
RecordHandle MakePrivatePack(const Key& key, const TadPlan& plan, RecordHandle table);

// Makes a shape, or a pack with a filled table of its own.
RecordHandle MakePrivateCopy(const Key& key);

// Returns another share of `table`. An existing share must stay alive during the call.
RecordHandle SharePrivateTable(const Record& table) noexcept;

void FreePrivateCopy(Hold& hold) noexcept;

// Returns the size of the record's own allocation. For a pack, that does not include its table.
size_t PrivateCopyBytes(const Record& record) noexcept;

}  // namespace shapecache::internal
