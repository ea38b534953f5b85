// The arena: one sealed memory file that the daemon writes and workers read.
//
//   header | roots of the three tries | heap of trie nodes and records
//
// It holds offsets, never pointers. A change here, or in record.h, key_hash.h, use_map.h or
// lease_layout.h, needs a new kLayoutVersion, unless older readers can ignore it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/arena/key_hash.h"
#include "core/arena/record.h"

namespace shapecache::internal {

inline constexpr uint64_t kArenaMagic = 0x414e455241435053;  // "SPCARENA"
inline constexpr uint32_t kLayoutVersion = 1;

constexpr Offset OffsetAt(size_t bytes) noexcept { return static_cast<Offset>(bytes / kGranule); }
constexpr size_t BytesTo(Offset offset) noexcept { return static_cast<size_t>(offset) * kGranule; }

// The value in a trie slot. It is empty, or leads to a node or to a record. The link to a shape or
// a pack is marked while a sweep decides whether to free it, and the link to a table always is.
// Readers treat a marked link as a miss.
class Link {
 public:
  constexpr Link() = default;
  static constexpr Link ToRecord(Offset record) noexcept { return {record, 0}; }
  static constexpr Link ToNode(Offset node) noexcept { return {node, kNode}; }
  static constexpr Link ToMarkedRecord(Offset record) noexcept { return {record, kMarked}; }

  [[nodiscard]] constexpr bool empty() const noexcept { return bits_ == 0; }
  [[nodiscard]] constexpr bool is_node() const noexcept { return (bits_ & kNode) != 0; }
  [[nodiscard]] constexpr bool marked() const noexcept { return (bits_ & kMarked) != 0; }
  [[nodiscard]] constexpr Offset target() const noexcept {
    return static_cast<Offset>(bits_ >> kFlagBits);
  }

  friend constexpr bool operator==(Link, Link) = default;

 private:
  static constexpr uint32_t kNode = 1;
  static constexpr uint32_t kMarked = 2;
  static constexpr int kFlagBits = 2;

  constexpr Link(Offset target, uint32_t flags) noexcept
      : bits_(static_cast<uint32_t>(target) << kFlagBits | flags) {}

  uint32_t bits_ = 0;
};

// Every access to a slot is sequentially consistent. hazard.h says why.
using Slot = std::atomic<Link>;
static_assert(Slot::is_always_lock_free);

// The top bits of a hash choose a root slot. Below it, each of kBranchLevels levels of nodes
// branches on kNodeBits more bits, starting with the hash's lowest. Deeper nodes form a chain for
// keys that agree in all those bits. In a chain a record may be in any slot, and only a node's last
// slot may link to another node.
inline constexpr int kNodeBits = 3;
inline constexpr int kBranchLevels = 10;

struct Node {
  std::array<Slot, size_t{1} << kNodeBits> slots;
};

constexpr size_t BranchOf(uint64_t hash, int level) noexcept {
  return (hash >> (level * kNodeBits)) & ((size_t{1} << kNodeBits) - 1);
}

enum class Trie : uint8_t { kShapes, kTads, kTables };
inline constexpr size_t kTrieCount = 3;

constexpr Trie TrieOf(Kind kind) noexcept {
  if (kind == Kind::kShape) return Trie::kShapes;
  return kind == Kind::kTable ? Trie::kTables : Trie::kTads;
}

// The start of the arena. Apart from `fill_progress`, it is written once, before any worker sees
// the arena.
struct ArenaHeader {
  struct Root {
    Offset slots;
    uint32_t shift;  // A hash's slot is `hash >> shift`.
  };

  // Every layout version must start with these fields, unchanged.
  uint64_t magic;
  uint32_t layout_version;
  uint32_t reserved;
  uint64_t generation;  // Identifies this arena. It is random, and never 0.
  HashSeed seed;

  std::array<Root, kTrieCount> roots;
  // A daemon with Feature::kFillProgress keeps changing this while it fills a table, so that a
  // waiting worker can tell a long fill from a hang. Only the change matters, so accesses are
  // relaxed.
  std::atomic<uint64_t> fill_progress;
};

// Converts between offsets and addresses in one mapping of an arena. Does not own the mapping.
class ArenaView {
 public:
  ArenaView() = default;
  explicit ArenaView(std::byte* base) noexcept : base_(base) {}

  template <typename T>
  [[nodiscard]] T& At(Offset offset) const noexcept {
    return *reinterpret_cast<T*>(base_ + BytesTo(offset));
  }
  [[nodiscard]] Offset OffsetOf(const void* address) const noexcept {
    return OffsetAt(static_cast<const std::byte*>(address) - base_);
  }
  [[nodiscard]] ArenaHeader& header() const noexcept { return At<ArenaHeader>(Offset::kNone); }

 private:
  std::byte* base_ = nullptr;
};

}  // namespace shapecache::internal
