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

// The hash trie that maps keys to records: the writer's side of TrieReader. Shapes, packs and
// tables each have a root of their own. The top bits of a hash choose a stripe, which is a part of
// that root with its own lock.
//
// Thread-safe. Each call takes one stripe's lock.
// Invariants. The first three hold after every single store, and so also after the daemon is
// killed:
// 1. A record is whole before a link to it is stored, and a node before it is linked into a trie.
// 2. A link that moves, when a node is added or removed, keeps its mark.
// 3. A table's link is always marked, so a reader that strays to it never reads the table.
// 4. The link to a referenced shape or pack is not marked. Find and FindOrInsert unmark it before
//    they take a reference, and Mark refuses a referenced record, all under the stripe's lock.
class StripedTrie {
 public:
  // Makes a record for a key that is absent, or returns nothing if there is no room.
  using Factory = std::function<RecordRef()>;

  StripedTrie(const Arena& arena, Store& store);

  [[nodiscard]] bool Contains(const Key& key) const;
  // Returns the record for `key`, or an empty reference if it is absent. If a sweep has marked the
  // record for eviction, this unmarks it, so that it stays.
  [[nodiscard]] RecordRef Find(const Key& key) const;
  // Like Find, but calls `make` under the stripe's lock if `key` is absent, and links the new
  // record. The result's `entry` is empty if there is no room for the record or for the nodes above
  // it.
  [[nodiscard]] Interned FindOrInsert(const Key& key, const Factory& make);

  // Runs step S1 of hazard.h on a shape or a pack. Returns false, and does not mark it, if it is
  // referenced.
  [[nodiscard]] bool Mark(Offset victim);
  // Runs step S3. If the record is still marked and is not `held`, this unlinks it and returns
  // true, and the caller frees it. Otherwise the record stays, unmarked.
  [[nodiscard]] bool UnlinkIfUnheld(Offset victim, bool held);

  // Unlinks the table that has `key`, if there is one. That needs no scan of the leases, because
  // workers hold tables only through packs.
  void Forget(const Key& key);
  // Returns false if `table` is referenced. Otherwise it unlinks the table, unless Forget has done
  // so, and the caller may free it.
  [[nodiscard]] bool DropTable(const Record& table);

  // Whether an insertion could fail because too few nodes are free.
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
