// The record format, which the arena and a worker's private copies both use. A record is a shape, a
// TAD pack or an offset table. A pack refers to the shape of its sub-tensors, and to a table of the
// offsets at which they start.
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
struct EvictionState {
  static constexpr int kTickBits = 11;

  uint16_t tick : kTickBits;  // When the record was last used, or else added.
  bool hot : 1;               // Hot records are evicted after cold ones.
  bool reused : 1;            // The record has been used since it was added.
};

// A header, followed by the key's words and then by a body of int64 words:
//
//   shape  none
//   pack   distances to its shape, its table and its offsets; count; dims...
//   table  count, headroom, offsets...
//
// Distances are in bytes from the pack's own record, so they are right at any address.
// Invariant: what a worker reads (the key and the body) never changes while the record is linked.
struct Record {
  // `first_pack`, `refs` and `eviction_state` are for the cache that owns it. Workers read none of
  // them.
  mutable Offset first_pack;           // The newest pack that uses it. See PackLists.
  mutable std::atomic<uint32_t> refs;  // How many packs and RecordRefs refer to it.
  AxisSet axes;
  Kind kind;
  uint8_t word_count;
  mutable EvictionState eviction_state;

  // Returns the size in bytes of a record for `key`. If that is a table's key, `table_count` is its
  // number of offsets. Otherwise it is ignored.
  static size_t SizeFor(const Key& key, int64_t table_count = 0) noexcept;

  // Each of these writes a whole record into SizeFor bytes.
  void InitShape(const Key& key) noexcept;
  void InitPack(const Key& key, const Record& shape, const Record& table, int64_t count) noexcept;
  // The caller must fill in the `count` offsets. The table's first pack needs `needed` of them, and
  // the rest are headroom.
  void InitTable(const Key& key, int64_t count, int64_t needed) noexcept;

  [[nodiscard]] size_t size() const noexcept;
  [[nodiscard]] Words words() const noexcept { return {payload(), word_count}; }
  [[nodiscard]] Key key() const noexcept { return {kind, words(), axes}; }

  // These four are valid only for a pack.
  [[nodiscard]] const Record& tad_shape() const noexcept { return *At<Record>(body()[0]); }
  [[nodiscard]] const Record& table() const noexcept { return *At<Record>(body()[1]); }
  [[nodiscard]] Words offsets() const noexcept {
    return {At<int64_t>(body()[2]), static_cast<size_t>(body()[3])};
  }
  [[nodiscard]] Words dims() const noexcept {
    return {body() + kPackHeaderWords, static_cast<size_t>(std::popcount(axes))};
  }

  // Returns all offsets of a table. Each of its packs uses a prefix of them.
  [[nodiscard]] std::span<int64_t> table_offsets() const noexcept {
    return {const_cast<int64_t*>(body()) + kTableHeaderWords, static_cast<size_t>(body()[0])};
  }
  // How many offsets at the end of a table no pack has used yet. Only the cache that owns the table
  // reads or changes this.
  [[nodiscard]] int64_t& headroom() const noexcept { return const_cast<int64_t*>(body())[1]; }

  // The release in Unreference pairs with the acquire in referenced(), so whatever was read through
  // a reference is read before the record's memory is reused.
  void Unreference() const noexcept { refs.fetch_sub(1, std::memory_order_release); }
  [[nodiscard]] bool referenced() const noexcept {
    return refs.load(std::memory_order_acquire) != 0;
  }

 private:
  static constexpr size_t kPackHeaderWords = 4;
  static constexpr size_t kTableHeaderWords = 2;

  // Writes the header and the key's words, and returns where the body starts.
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
