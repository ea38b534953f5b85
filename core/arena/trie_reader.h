#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/arena/hazard.h"
#include "core/arena/key_hash.h"
#include "core/arena/layout.h"

namespace shapecache::internal {

// Whether a lookup searches chains of colliding hashes (see layout.h). They almost never form, and
// a lookup that skips them is smaller and faster.
enum class Chains { kSearch, kSkip };

// Finds records in a mapped arena, and protects them by the steps of hazard.h.
//
// Thread-safe. Never locks, allocates or makes a system call.
// Invariants:
// 1. A record is read only after `cell` protects it.
// 2. The walk itself is unprotected. It may stray into a node that was freed or reused, but that
//    memory is always a node, and any link in it leads to a whole record. So a stray walk ends at
//    another key, or at nothing, and both are a miss.
class TrieReader {
 public:
  explicit TrieReader(ArenaView arena) noexcept : arena_(arena) {
    for (size_t i = 0; i < kTrieCount; ++i) {
      const ArenaHeader::Root& root = arena.header().roots[i];
      roots_[i] = {&arena.At<Slot>(root.slots), root.shift};
    }
  }

  // Returns the record that `cell` now protects. Returns kNone, and leaves `cell` for the caller to
  // clear, if `key` is absent or is being evicted, or if the gate is closed. So kNone does not
  // prove that the key is absent. `key` need not be valid, but its word count must pass IsHashable.
  //
  // Cell is LeaseCell, or a test's stand-in that runs a sweep between the steps.
  template <Chains chains = Chains::kSearch, typename Cell>
  [[nodiscard, gnu::always_inline]] Offset Find(const Key& key, Cell& cell) const noexcept {
    uint64_t hash = HashKey(arena_.header().seed, key);
    const Root& root = roots_[static_cast<size_t>(TrieOf(key.kind))];
    const Slot* slot = &root.slots[hash >> root.shift];
    Link link = slot->load();
    for (int level = 0; Rarely(link.is_node()); ++level, hash >>= kNodeBits) {
      const Node& node = arena_.At<Node>(link.target());
      if (level == kBranchLevels) {
        return chains == Chains::kSearch ? FindInChain(&node, key, cell) : Offset::kNone;
      }
      slot = &node.slots[BranchOf(hash, 0)];
      link = slot->load();
    }
    return Holds(*slot, link, key, cell) ? link.target() : Offset::kNone;
  }

  [[nodiscard]] std::atomic<hazard::Gate>& gate() noexcept { return gate_; }
  // From now on Find reads no record. Once no cell is set, the arena may be replaced by zeros.
  void Retire() noexcept { hazard::SetGate(gate_, hazard::Gate::kRetired); }
  [[nodiscard]] bool retired() const noexcept { return gate_.load() == hazard::Gate::kRetired; }

  [[nodiscard]] const Record& RecordAt(Offset offset) const noexcept {
    return arena_.At<Record>(offset);
  }

 private:
  // Copied from the header, which turns to zeros when the arena is released.
  struct Root {
    const Slot* slots;
    uint32_t shift;
  };

  // A longer chain is left to the daemon.
  static constexpr int kMaxChainNodes = 4096;

  template <typename Cell>
  [[gnu::always_inline]] bool Holds(const Slot& slot, Link link, const Key& key,
                                    Cell& cell) const noexcept {
    return hazard::Protect(slot, link, cell, gate_) && HasKey(RecordAt(link.target()), key);
  }

  template <typename Cell>
  Offset FindInChain(const Node* node, const Key& key, Cell& cell) const noexcept {
    for (int step = 0; node != nullptr && step < kMaxChainNodes; ++step) {
      const Node* next = nullptr;
      for (const Slot& slot : node->slots) {
        const Link link = slot.load();
        if (link.is_node()) {
          next = &arena_.At<Node>(link.target());
        } else if (Holds(slot, link, key, cell)) {
          return link.target();
        }
      }
      node = next;
    }
    return Offset::kNone;
  }

  ArenaView arena_;
  std::atomic<hazard::Gate> gate_ = hazard::Gate::kOpen;
  std::array<Root, kTrieCount> roots_{};
};

}  // namespace shapecache::internal
