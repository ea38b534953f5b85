#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "core/arena/layout.h"
#include "core/os/mutex.h"
#include "core/pool/arena.h"
#include "core/pool/node_pool.h"
#include "core/pool/record_ref.h"

namespace shapecache::internal {

// The trie that leads from keys to records: the writer's side of TrieReader. Shapes, packs and
// tables each have a root of their own, and the top bits of a hash choose a stripe within it.
//
// Thread-safe. Each call takes one stripe's lock.
// Invariants, which hold after every single store, and so also after the daemon is killed:
// 1. A record is whole before a link to it is stored, and a node before it is linked into a trie.
// 2. A link that moves, when a node is added or removed, keeps its mark.
// 3. A table's link is always marked, so a reader that strays to it never reads the table.
// And under a stripe's lock:
// 4. An entry that a RecordRef is taken to here is unmarked; one that is referenced is not marked.
class StripedTrie {
 public:
  // Makes a record for a key that is absent, or returns nothing if there is no room.
  using Factory = std::function<RecordRef()>;

  StripedTrie(const Arena& arena, Store& store);

  [[nodiscard]] bool Contains(const Key& key) const;
  // Empty if `key` is absent. A record that was about to be evicted stays.
  [[nodiscard]] RecordRef Find(const Key& key) const;
  // Empty if there is no room for the record or for the nodes above it.
  [[nodiscard]] Interned FindOrInsert(const Key& key, const Factory& make);

  // Steps S1 and S3 of hazard.h, for a shape or a pack. Mark returns false if the record is
  // referenced. Settle unlinks it and returns true if it is still marked and not `held`.
  [[nodiscard]] bool Mark(Offset victim);
  [[nodiscard]] bool Settle(Offset victim, bool held);

  // No cell ever protects a table, so it needs no scan. This unlinks whatever table has `key`.
  void Forget(const Key& key);
  // Returns false if `table` is referenced. Otherwise it is not linked any more, if it was.
  [[nodiscard]] bool DropTable(const Record& table);

  // Whether an insertion can fail for want of nodes.
  [[nodiscard]] bool short_of_nodes() { return !nodes_.CanAllocate(kMaxNewNodes); }
  [[nodiscard]] size_t node_bytes() const { return nodes_.used_bytes(); }

  // Returns the number of shapes and packs. Throws std::logic_error if a record cannot be found by
  // its key, an entry is marked, or a node is leaked. No other call may be under way.
  [[nodiscard]] size_t Check() const;

 private:
  class Cursor;

  // Two keys with equal hashes need a node on every level, and one for their chain.
  static constexpr size_t kMaxNewNodes = kBranchLevels + 1;

  struct alignas(64) Stripe {
    Mutex mutex;
  };

  const Arena& arena_;
  NodePool nodes_;
  mutable std::array<std::array<Stripe, size_t{1} << kStripeBits>, kTrieCount> stripes_;
};

}  // namespace shapecache::internal
