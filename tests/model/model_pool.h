// A pool of two records, for Relacy. Every step of the protocol is hazard.h's own. This file stands
// in for the trie, the registry of leases and the fork socket around those steps.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "core/arena/hazard.h"
#include "tests/model/checked_atomic.h"

namespace shapecache::test {

namespace hazard = internal::hazard;
using internal::Link;
using internal::Offset;

inline constexpr Offset kFirst{1};
inline constexpr Offset kSecond{2};

using ModelGate = CheckedAtomic<hazard::Gate>;
using ModelCell = CheckedAtomic<Offset>;

// Has the members of LeaseLayout that hazard.h uses.
struct ModelLease {
  static constexpr uint32_t kCells = 2;

  ModelCell* cells() { return storage.data(); }
  [[nodiscard]] const ModelCell* cells() const { return storage.data(); }

  // Call before the threads start.
  void InitHolding(Offset record) {
    cells_used.Init(1);
    storage[0].Init(record);
  }

  CheckedAtomic<uint32_t> cells_used;
  CheckedAtomic<uint32_t> acknowledged;
  CheckedAtomic<uint32_t> has_forked;
  std::array<ModelCell, kCells> storage;
  // The daemon's answer to request 1, which it holds until that is acknowledged.
  Offset granted = Offset::kNone;
};

class ModelPool {
 public:
  // It starts with these records, and with one lease.
  ModelPool(ModelLease& lease, std::initializer_list<Offset> records) : leases_{&lease} {
    for (const Offset record : records) {
      EntryOf(record).live(RL_INFO) = true;
      EntryOf(record).slot.Init(Link::ToRecord(record));
    }
  }

  // The workers' side.

  // As TrieReader::Find, and then as its caller, which clears the cell after a miss.
  bool Find(Offset record, ModelCell& cell, const ModelGate& gate) {
    const auto& slot = EntryOf(record).slot;
    // The walk is weaker here than in TrieReader, since nothing may depend on it.
    if (hazard::Protect(slot, slot.load(std::memory_order_relaxed), cell, gate)) return true;
    hazard::Release(cell);
    return false;
  }

  // Fails if the record is freed or not yet whole, or if either could race with this read.
  void Read(Offset record) { RL_ASSERT(EntryOf(record).live(RL_INFO)); }

  // The kernel's lock on a socket orders a send before the receive that gets it.
  void Send(ModelLease& child) {
    socket_lock_.lock(RL_INFO);
    sent_.push_back(&child);
    socket_lock_.unlock(RL_INFO);
  }

  // The daemon's side, for one thread.

  void Insert(Offset record) {
    EntryOf(record).live(RL_INFO) = true;
    hazard::SetLink(EntryOf(record).slot, Link::ToRecord(record));
  }

  // Returns how many records are left.
  int Sweep() {
    hazard::Sweep(
        std::array{kFirst, kSecond}, *this, [this] { return Scan(); },
        [this](Offset record) { EntryOf(record).live(RL_INFO) = false; });
    return static_cast<int>(IsLinked(kFirst)) + static_cast<int>(IsLinked(kSecond));
  }

  // These two are as in StripedTrie.
  bool Mark(Offset victim) {
    if (!IsLinked(victim)) return false;
    hazard::SetLink(EntryOf(victim).slot, Link::ToMarkedRecord(victim));
    return true;
  }
  bool UnlinkIfUnheld(Offset victim, bool held) {
    hazard::SetLink(EntryOf(victim).slot, held ? Link::ToRecord(victim) : Link());
    return !held;
  }

 private:
  struct Entry {
    CheckedAtomic<Link> slot;
    rl::var<bool> live;  // Stands for the record's bytes.
  };

  struct Held {
    std::set<Offset> records;
    [[nodiscard]] bool Contains(Offset record) const { return records.contains(record); }
  };

  Entry& EntryOf(Offset record) { return entries_[record == kFirst ? 0 : 1]; }
  bool IsLinked(Offset record) {
    return !EntryOf(record).slot.load(std::memory_order_relaxed).empty();
  }

  // As LeaseRegistry::Scan.
  std::optional<Held> Scan() {
    Held held;
    size_t scanned = 0;
    const auto scan_new_leases = [&] {
      bool any_has_forked = false;
      for (; scanned < leases_.size(); ++scanned) {
        const ModelLease& lease = *leases_[scanned];
        if (lease.granted != Offset::kNone && !hazard::Acknowledged(lease, 1)) {
          held.records.insert(lease.granted);
        }
        hazard::ScanCells(lease, ModelLease::kCells,
                          [&](Offset record) { held.records.insert(record); });
        any_has_forked |= hazard::HasForked(lease);
      }
      return any_has_forked;
    };
    if (!hazard::ScanLeases(scan_new_leases, [this] { return ReceiveChildren(); })) return {};
    return held;
  }

  bool ReceiveChildren() {
    socket_lock_.lock(RL_INFO);
    leases_.insert(leases_.end(), sent_.begin(), sent_.end());
    sent_.clear();
    socket_lock_.unlock(RL_INFO);
    return true;
  }

  std::array<Entry, 2> entries_;
  std::vector<ModelLease*> leases_;
  rl::mutex socket_lock_;
  std::vector<ModelLease*> sent_;
};

}  // namespace shapecache::test
