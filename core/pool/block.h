// A block is the piece of the heap that one record takes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/arena/layout.h"
#include "core/arena/record.h"
#include "core/pool/offset_set.h"
#include "core/pool/range.h"

namespace shapecache::internal {

// Each size class has its own zone of the heap (see Placement). Every shape and pack is small, and
// so is a table of up to about 500 offsets.
enum class SizeClass : uint8_t { kSmall, kLarge };

constexpr SizeClass SizeClassOf(size_t block_size) noexcept {
  return block_size <= 4096 ? SizeClass::kSmall : SizeClass::kLarge;
}
constexpr SizeClass Other(SizeClass size_class) noexcept {
  return size_class == SizeClass::kSmall ? SizeClass::kLarge : SizeClass::kSmall;
}

// One value for each size class.
template <typename T>
class PerSizeClass {
 public:
  T& operator[](SizeClass size_class) noexcept { return values_[static_cast<size_t>(size_class)]; }
  const T& operator[](SizeClass size_class) const noexcept {
    return values_[static_cast<size_t>(size_class)];
  }

 private:
  std::array<T, 2> values_{};
};

// A pack's block ends with this many bytes for its links in PackLists. Workers never read them.
inline constexpr size_t kPackLinkBytes = kGranule;

// Returns the size of the block for a shape or a pack. A table's block has the size of its record.
inline size_t BlockSizeFor(const Key& key) noexcept {
  return Record::SizeFor(key) + (key.is_tad() ? kPackLinkBytes : 0);
}

inline size_t BlockSizeOf(const Record& record) noexcept {
  return record.size() + (record.key().is_tad() ? kPackLinkBytes : 0);
}

inline Range BlockAt(ArenaView arena, Offset record) noexcept {
  return {BytesTo(record), BytesTo(record) + BlockSizeOf(arena.At<Record>(record))};
}

// Returns the lowest of `records` whose block overlaps `range`, if there is one.
inline std::optional<Offset> FirstOverlapping(const OffsetSet& records, ArenaView arena,
                                              Range range) noexcept {
  const std::optional<Offset> before = records.Last({0, range.begin});
  if (before && BlockAt(arena, *before).Overlaps(range)) return before;
  return records.First(range);
}

}  // namespace shapecache::internal
