// The hazard protocol: how a worker keeps a record that the daemon wants to free, with no lock
// between them. Every step is here, with its memory order. The steps are templates so that
// tests/model can run this same code under a model checker.
//
// Each worker has a lease, which is a memory file that it writes and the daemon reads. The lease
// has a cell for each handle. The cell is a hazard pointer: it names the record that the handle
// holds. A link is the word in a trie that leads to a record. A sweep is one round of eviction in
// the daemon, and its scan reads the cells of all leases.
//
//   reader  R1 put the record in a cell   R2 is the link unchanged?   R3 read the record
//   sweep   S1 mark the link              S2 is it in any cell?       S3 unlink and free it
//
// R1, R2, S1 and S2 are sequentially consistent, so they have one order, in which R1 precedes S2 or
// S1 precedes R2: either the sweep sees the cell, or the reader sees the mark.
//
// R2 also checks the worker's gate, a flag that says whether its threads may take new holds. By the
// same argument, a thread that closes the gate and then reads the cells sees every hold that the
// worker has. A fork relies on that:
//
//   parent  F1 close the gate   F2 copy the cells to a new lease   F3 send it to the daemon   fork
//
// Invariants:
// 1. A record is freed only if a complete scan did not find it, and its link stayed marked from
//    before that scan until it was unlinked.
// 2. Whatever a child inherits is in its parent's cell from before F1 until after F3. So a scan
//    that finds the cell clear also finds that the parent has forked, and that the child's lease
//    has been sent.
// 3. The daemon removes a lease only after it has received the leases of that worker's children.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "core/arena/layout.h"
#include "core/arena/rarely.h"

namespace shapecache::internal::hazard {

// Whether a worker's threads may take new holds.
enum class Gate : uint8_t {
  kOpen,
  kPaused,   // Closed until a fork is over.
  kRetired,  // Closed permanently.
};

// The worker's steps. A Lease has the atomic members of LeaseLayout.

// Tells scans to read the first `count` cells. Call it before R1 on a new cell, so that a scan
// which must see that cell also reads that far. The store pairs with the load in ScanCells.
template <typename Lease>
void UseCells(Lease& lease, uint32_t count) noexcept {
  lease.cells_used.store(count, std::memory_order_seq_cst);
}

// Runs steps R1 and R2 for `link`, which was read from `slot`. Returns whether `cell` now protects
// the link's record. After a failure the cell may still be set.
template <typename Slot, typename Cell, typename AtomicGate>
[[gnu::always_inline]] inline bool Protect(const Slot& slot, Link link, Cell& cell,
                                           const AtomicGate& gate) noexcept {
  if (Rarely(link.empty()) || Rarely(link.marked())) return false;
  cell.store(link.target(), std::memory_order_seq_cst);
  // The first load also pairs with SetLink: a reader that sees the link sees the whole record.
  return !Rarely(slot.load(std::memory_order_seq_cst) != link) &&
         !Rarely(gate.load(std::memory_order_seq_cst) != Gate::kOpen);
}

// Ends a hold. The store pairs with the load of the cell in ScanCells, so the worker's reads of the
// record come before its reuse.
template <typename Cell>
[[gnu::always_inline]] inline void Release(Cell& cell) noexcept {
  cell.store(Offset::kNone, std::memory_order_release);
}

// Puts the daemon's answer to a miss in a cell. This needs no R2, because the daemon holds the
// answer until the worker has acknowledged the request. The store overwrites that of an earlier
// Release, so a scan may see only this one. It must therefore pair with the load in ScanCells too.
template <typename Cell>
void Claim(Cell& cell, Offset record) noexcept {
  cell.store(record, std::memory_order_release);
}

// Tells the daemon that it need no longer hold the answers to the requests up to `sequence`. The
// store pairs with the load in Acknowledged, so a scan that sees it also sees the claimed cells.
template <typename Lease>
void Acknowledge(Lease& lease, uint32_t sequence) noexcept {
  lease.acknowledged.store(sequence, std::memory_order_release);
}

// Only one thread at a time may change a gate. A retired gate stays retired. The store pairs with
// the load of the gate in Protect.
template <typename AtomicGate>
void SetGate(AtomicGate& gate, Gate state) noexcept {
  if (gate.load(std::memory_order_relaxed) == Gate::kRetired) return;
  gate.store(state, std::memory_order_seq_cst);
}

// Runs steps F1 to F3 for a parent that uses `count` cells. The caller then forks, and opens the
// gate again.
template <typename AtomicGate, typename Lease, typename Send>
void HandOver(AtomicGate& gate, Lease& parent, uint32_t count, Lease& child, Send send) {
  SetGate(gate, Gate::kPaused);
  // Sending the child's lease publishes what is stored in it.
  for (uint32_t i = 0; i < count; ++i) {
    child.cells()[i].store(parent.cells()[i].load(std::memory_order_seq_cst),
                           std::memory_order_relaxed);
  }
  child.cells_used.store(count, std::memory_order_relaxed);
  // This store pairs with the load in HasForked. A scan that does not see it comes before all of
  // the child's lookups, and so do the marks of that sweep.
  parent.has_forked.store(1, std::memory_order_seq_cst);
  send();
}

// Replaces HandOver if the parent cannot send a lease. It copies the holds to further cells of the
// parent's own lease. Nobody clears those, so they last until parent and child have both unmapped
// the lease. A lease has room to do that only once, so this retires the gate unless nothing is
// held.
template <typename AtomicGate, typename Lease>
void KeepForChild(AtomicGate& gate, Lease& lease, uint32_t count) noexcept {
  SetGate(gate, Gate::kPaused);
  uint32_t end = count;
  for (uint32_t i = 0; i < count; ++i) {
    const Offset record = lease.cells()[i].load(std::memory_order_seq_cst);
    if (record != Offset::kNone) lease.cells()[end++].store(record, std::memory_order_relaxed);
  }
  if (end == count) return;
  UseCells(lease, end);
  SetGate(gate, Gate::kRetired);
}

// The daemon's steps.

// Links a new record, marks a link (S1) or unmarks it. The store pairs with the loads of the slot
// in Protect and TrieReader.
template <typename Slot>
void SetLink(Slot& slot, Link link) noexcept {
  slot.store(link, std::memory_order_seq_cst);
}

// Returns whether the worker has acknowledged request `sequence`. The load pairs with the store in
// Acknowledge. Call it before ScanCells, so that a scan cannot miss a hold that is passing from the
// daemon to a cell.
template <typename Lease>
bool Acknowledged(const Lease& lease, uint32_t sequence) noexcept {
  // Sequence numbers wrap.
  return static_cast<int32_t>(lease.acknowledged.load(std::memory_order_acquire) - sequence) >= 0;
}

// Calls `visit` with each record that a cell holds. The lease has room for `capacity` cells.
template <typename Lease, typename Visit>
void ScanCells(const Lease& lease, uint32_t capacity, Visit visit) {
  // The count is read again after the cells, in case KeepForChild has copied a hold past it.
  for (uint32_t next = 0;;) {
    const uint32_t end = std::min(lease.cells_used.load(std::memory_order_seq_cst), capacity);
    if (next >= end) return;
    for (; next < end; ++next) {
      const Offset record = lease.cells()[next].load(std::memory_order_seq_cst);
      if (record != Offset::kNone) visit(record);
    }
  }
}

// Returns whether the worker has begun to send a lease for a child. Call it after ScanCells: see
// invariant 2.
template <typename Lease>
bool HasForked(const Lease& lease) noexcept {
  return lease.has_forked.load(std::memory_order_seq_cst) != 0;
}

// Runs step S2, and returns whether the scan is complete. `scan_new_leases` scans the leases that
// its earlier calls have not, and returns whether any of their workers has forked.
// `receive_children` adds every lease that a parent has sent, or returns false if it cannot.
template <typename ScanNewLeases, typename ReceiveChildren>
bool ScanLeases(ScanNewLeases scan_new_leases, ReceiveChildren receive_children) {
  // Each further round needs a child to be born and to fork during this scan.
  constexpr int kMaxRounds = 64;
  for (int round = 0; scan_new_leases(); ++round) {
    if (round == kMaxRounds || !receive_children()) return false;
  }
  return true;
}

// Runs steps S1 to S3 on `victims`. `trie` has the Mark and UnlinkIfUnheld of StripedTrie. `scan()`
// returns a pointer to the set of held records, or null if the scan is incomplete. In that case the
// sweep frees nothing and returns false.
template <typename Victims, typename Trie, typename Scan, typename Free>
bool Sweep(const Victims& victims, Trie& trie, Scan scan, Free free_record) {
  std::vector<Offset> marked;
  marked.reserve(victims.size());
  for (const Offset victim : victims) {
    if (trie.Mark(victim)) marked.push_back(victim);
  }
  if (marked.empty()) return true;

  const auto held = scan();
  for (const Offset victim : marked) {
    if (trie.UnlinkIfUnheld(victim, !held || held->Contains(victim))) free_record(victim);
  }
  return static_cast<bool>(held);
}

}  // namespace shapecache::internal::hazard
