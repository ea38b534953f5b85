// The one format of shapes, packs and tables, in the arena and in private copies alike.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/shape/key.h"

namespace shapecache::internal {

// Records are aligned to this many bytes, and their sizes are multiples of it.
inline constexpr size_t kGranule = 16;

// A place in the arena, in granules from its start.
enum class Offset : uint32_t { kNone = 0 };

// How a record ranks for eviction. See Ranking.
struct Standing {
  static constexpr int kTickBits = 11;

  uint16_t tick : kTickBits;  // When it was last used, or added.
  bool hot : 1;
  bool reused : 1;  // It has been used since it was added.
};

// A header, followed by the key's words and then by a body of int64 words:
//
//   shape  none
//   pack   distances to its shape, its table and its offsets; count; dims...
//   table  count, headroom, offsets...
//
// Distances are in bytes from the pack's own record, so they hold at any address.
// Invariant: what a worker reads (the key and the body) never changes while the record is linked.
struct Record {
  // `first_pack`, `refs` and `standing` are for the cache that owns it. Workers read none of them.
  mutable Offset first_pack;           // See PackLists.
  mutable std::atomic<uint32_t> refs;  // The packs and RecordRefs that refer here.
  AxisSet axes;
  Kind kind;
  uint8_t word_count;
  mutable Standing standing;

  // The bytes that a record for `key` takes. `table_count` matters to a table alone.
  static size_t SizeFor(const Key& key, int64_t table_count = 0) noexcept;

  // Each of these writes a whole record into SizeFor bytes.
  void InitShape(const Key& key) noexcept;
  void InitPack(const Key& key, const Record& shape, const Record& table, int64_t count) noexcept;
  // Leaves the offsets to be filled. The pack that it is for needs `needed` of them.
  void InitTable(const Key& key, int64_t count, int64_t needed) noexcept;

  [[nodiscard]] size_t size() const noexcept;
  [[nodiscard]] Words words() const noexcept { return {payload(), word_count}; }
  [[nodiscard]] Key key() const noexcept { return {kind, words(), axes}; }

  // Of a pack.
  [[nodiscard]] const Record& tad_shape() const noexcept { return *At<Record>(body()[0]); }
  [[nodiscard]] const Record& table() const noexcept { return *At<Record>(body()[1]); }
  [[nodiscard]] Words offsets() const noexcept {
    return {At<int64_t>(body()[2]), static_cast<size_t>(body()[3])};
  }
  [[nodiscard]] Words dims() const noexcept {
    return {body() + kPackHeaderWords, static_cast<size_t>(std::popcount(axes))};
  }

  // Of a table. Its packs each use a prefix.
  [[nodiscard]] std::span<int64_t> table_offsets() const noexcept {
    return {const_cast<int64_t*>(body()) + kTableHeaderWords, static_cast<size_t>(body()[0])};
  }
  // How many of its last offsets no pack has used. Only the cache that owns it reads this.
  [[nodiscard]] int64_t& headroom() const noexcept { return const_cast<int64_t*>(body())[1]; }

  // The release pairs with the acquire: a referrer's reads come before the record's reuse.
  void Unreference() const noexcept { refs.fetch_sub(1, std::memory_order_release); }
  [[nodiscard]] bool referenced() const noexcept {
    return refs.load(std::memory_order_acquire) != 0;
  }

 private:
  static constexpr size_t kPackHeaderWords = 4;
  static constexpr size_t kTableHeaderWords = 2;

  // Returns where the body starts.
  int64_t* InitKey(const Key& key) noexcept;

  [[nodiscard]] const int64_t* payload() const noexcept { return At<int64_t>(sizeof(Record)); }
  [[nodiscard]] const int64_t* body() const noexcept { return payload() + word_count; }

  template <typename T>
  [[nodiscard]] const T* At(int64_t distance) const noexcept {
    return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(this) + distance);
  }
};
static_assert(sizeof(Record) == kGranule);

}  // namespace shapecache::internal
