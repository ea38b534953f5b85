#include "core/pool/striped_trie.h"

#include <span>
#include <vector>

#include "core/arena/hazard.h"
#include "core/arena/key_hash.h"
#include "core/pool/invariant.h"

namespace shapecache::internal {

// A key's place in its trie, with its stripe locked: the slot that links to its record, or else
// the slot at which it would be added.
class StripedTrie::Cursor {
 public:
  Cursor(const StripedTrie& owner, const Key& key)
      : arena_(owner.arena_.view()),
        hash_(HashKey(arena_.header().seed, key)),
        trie_(static_cast<size_t>(TrieOf(key.kind))),
        lock_(owner.stripes_[trie_][hash_ >> (64 - kStripeBits)].mutex) {
    const ArenaHeader::Root& root = arena_.header().roots[trie_];
    root_ = slot_ = &arena_.At<Slot>(root.slots) + (hash_ >> root.shift);
    for (; level_ < kBranchLevels && slot_->load().is_node(); ++level_) {
      slot_ = &NodeBelow(*slot_).slots[BranchOf(hash_, level_)];
    }
    if (slot_->load().is_node()) {
      SearchChain(key);
    } else {
      Match(*slot_, key);
    }
  }

  // Null if the key is absent.
  [[nodiscard]] const Record* record() const { return record_; }
  [[nodiscard]] bool marked() const { return slot_->load().marked(); }

  void SetMark(bool mark) {
    const Link link = LinkTo(*record_, mark);
    if (link != slot_->load()) hazard::SetLink(*slot_, link);
  }

  RecordRef Keep() {
    SetMark(false);
    return RecordRef(*record_);
  }

  // Adds the key, which is absent. If another record has its slot, both move down into new nodes.
  RecordRef Insert(NodePool& pool, const Factory& make) {
    const Link rival = slot_->load();
    const uint64_t rival_hash =
        rival.empty() ? 0 : HashKey(arena_.header().seed, arena_.At<Record>(rival.target()).key());
    int split = level_;
    while (split < kBranchLevels && BranchOf(hash_, split) == BranchOf(rival_hash, split)) ++split;

    std::array<Node*, kMaxNewNodes> storage{};
    const std::span nodes(storage.data(), rival.empty() ? 0 : split - level_ + 1);
    if (!pool.Allocate(nodes)) return {};
    RecordRef record = make();
    if (!record) {
      for (Node* node : nodes) pool.Free(*node);
      return {};
    }

    Link link = LinkTo(*record, false);
    if (!rival.empty()) nodes.back()->slots[IndexAt(split, rival_hash, 1)].store(rival);
    for (size_t i = nodes.size(); i-- > 0;) {
      nodes[i]->slots[IndexAt(level_ + static_cast<int>(i), hash_, 0)].store(link);
      link = Link::ToNode(arena_.OffsetOf(nodes[i]));
    }
    hazard::SetLink(*slot_, link);
    return record;
  }

  // Removes the key, and the nodes that are left with nothing to tell apart.
  void Unlink(NodePool& pool) {
    slot_->store(Link());
    for (Slot* parent = ParentOf(slot_); parent != nullptr; parent = ParentOf(parent)) {
      Node& node = NodeBelow(*parent);
      Link survivor;
      for (const Slot& slot : node.slots) {
        const Link link = slot.load();
        if (link.empty()) continue;
        if (link.is_node() || !survivor.empty()) return;
        survivor = link;
      }
      parent->store(survivor);
      pool.Free(node);
    }
  }

 private:
  static size_t IndexAt(int level, uint64_t hash, size_t index_in_chain) {
    return level < kBranchLevels ? BranchOf(hash, level) : index_in_chain;
  }

  [[nodiscard]] Link LinkTo(const Record& record, bool mark) const {
    const Offset target = arena_.OffsetOf(&record);
    return mark || record.kind == Kind::kTable ? Link::ToMarkedRecord(target)
                                               : Link::ToRecord(target);
  }

  [[nodiscard]] Node& NodeBelow(const Slot& slot) const {
    return arena_.At<Node>(slot.load().target());
  }

  bool Match(Slot& slot, const Key& key) {
    const Link link = slot.load();
    if (link.empty() || link.is_node() || !HasKey(arena_.At<Record>(link.target()), key)) {
      return false;
    }
    slot_ = &slot;
    record_ = &arena_.At<Record>(link.target());
    return true;
  }

  // Without a match, ends at an empty slot if there is one, and else at the chain's last.
  void SearchChain(const Key& key) {
    Slot* empty = nullptr;
    while (slot_->load().is_node()) {
      Node& node = NodeBelow(*slot_);
      for (Slot& slot : node.slots) {
        if (Match(slot, key)) return;
        if (empty == nullptr && slot.load().empty()) empty = &slot;
      }
      slot_ = &node.slots.back();
    }
    if (empty != nullptr) slot_ = empty;
  }

  // The slot that links to the node that `child` is in; null for the root slot.
  [[nodiscard]] Slot* ParentOf(const Slot* child) const {
    if (child == root_) return nullptr;
    Slot* slot = root_;
    for (int level = 0;; ++level) {
      auto& slots = NodeBelow(*slot).slots;
      if (&slots.front() <= child && child <= &slots.back()) return slot;
      slot = &slots[IndexAt(level, hash_, slots.size() - 1)];
    }
  }

  const ArenaView arena_;
  const uint64_t hash_;
  const size_t trie_;
  const MutexLock<Mutex> lock_;
  Slot* root_ = nullptr;
  Slot* slot_ = nullptr;
  int level_ = 0;  // Of a node that would be added below `slot_`.
  const Record* record_ = nullptr;
};

StripedTrie::StripedTrie(const Arena& arena, Store& store) : arena_(arena), nodes_(arena, store) {}

bool StripedTrie::Contains(const Key& key) const { return Cursor(*this, key).record() != nullptr; }

RecordRef StripedTrie::Find(const Key& key) const {
  Cursor cursor(*this, key);
  return cursor.record() == nullptr ? RecordRef() : cursor.Keep();
}

Interned StripedTrie::FindOrInsert(const Key& key, const Factory& make) {
  Cursor cursor(*this, key);
  if (cursor.record() != nullptr) return {.entry = cursor.Keep(), .created = false};
  return {.entry = cursor.Insert(nodes_, make), .created = true};
}

bool StripedTrie::Mark(Offset victim) {
  const auto& record = arena_.view().At<Record>(victim);
  Cursor cursor(*this, record.key());
  if (record.referenced()) return false;
  cursor.SetMark(true);
  return true;
}

bool StripedTrie::UnlinkIfUnheld(Offset victim, bool held) {
  Cursor cursor(*this, arena_.view().At<Record>(victim).key());
  if (held) cursor.SetMark(false);
  if (!cursor.marked()) return false;
  cursor.Unlink(nodes_);
  return true;
}

void StripedTrie::Forget(const Key& key) {
  Cursor cursor(*this, key);
  if (cursor.record() != nullptr) cursor.Unlink(nodes_);
}

bool StripedTrie::DropTable(const Record& table) {
  Cursor cursor(*this, table.key());
  if (table.referenced()) return false;
  if (cursor.record() == &table) cursor.Unlink(nodes_);
  return true;
}

size_t StripedTrie::Check() const {
  const ArenaView arena = arena_.view();
  std::vector<Link> pending;
  for (const ArenaHeader::Root& root : arena.header().roots) {
    for (const Slot& slot : std::span(&arena.At<Slot>(root.slots), 1UL << (64 - root.shift))) {
      pending.push_back(slot.load());
    }
  }
  size_t entries = 0;
  size_t nodes = 0;
  while (!pending.empty()) {
    const Link link = pending.back();
    pending.pop_back();
    if (link.is_node()) {
      ++nodes;
      for (const Slot& slot : arena.At<Node>(link.target()).slots) pending.push_back(slot.load());
    } else if (!link.empty()) {
      const auto& record = arena.At<Record>(link.target());
      Require(link.marked() == (record.kind == Kind::kTable),
              "only a table's mark outlasts a sweep");
      Require(Cursor(*this, record.key()).record() == &record, "a key leads to its one record");
      if (record.kind != Kind::kTable) ++entries;
    }
  }
  Require(nodes * sizeof(Node) == nodes_.used_bytes(), "every node in use is in a trie");
  return entries;
}

}  // namespace shapecache::internal
