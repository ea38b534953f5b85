// The hazard protocol and the fork handoff under Relacy, which tries the interleavings of a few
// threads, and the stale values that the C++ memory model lets each load return.
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "tests/model/model_pool.h"

namespace shapecache::test {
namespace {

using hazard::Gate;

// In each scenario, thread 0 is the daemon. `after` runs when all threads have ended, and checks
// that nothing is kept for ever.

struct HitDuringASweep : rl::test_suite<HitDuringASweep, 2> {
  void thread(unsigned index) {
    if (index == 0) {
      pool.Insert(kSecond);
      pool.Sweep();
      return;
    }
    hazard::UseCells(lease, 1);
    for (const Offset record : {kFirst, kSecond}) {
      if (!pool.Find(record, lease.cells()[0], gate)) continue;
      pool.Read(record);
      hazard::Release(lease.cells()[0]);
    }
  }
  void after() { RL_ASSERT(pool.Sweep() == 0); }

  ModelLease lease;
  ModelGate gate;
  ModelPool pool{lease, {kFirst}};
};

// One thread lets go of a record. Another claims the answer to a miss in the same cell.
struct MissDuringASweep : rl::test_suite<MissDuringASweep, 3> {
  void before() {
    lease.InitHolding(kFirst);
    lease.granted = kSecond;
  }
  void thread(unsigned index) {
    ModelCell& cell = lease.cells()[0];
    if (index == 0) {
      pool.Sweep();
    } else if (index == 1) {
      pool.Read(kFirst);
      hazard::Release(cell);
      cell_is_free.store(true, std::memory_order_release);
    } else if (cell_is_free.load(std::memory_order_acquire)) {
      hazard::Claim(cell, kSecond);
      hazard::Acknowledge(lease, 1);
      pool.Read(kSecond);
      hazard::Release(cell);
      claimed = true;
    }
  }
  void after() { RL_ASSERT(pool.Sweep() == (claimed ? 0 : 1)); }

  ModelLease lease;
  ModelPool pool{lease, {kFirst, kSecond}};
  CheckedAtomic<bool> cell_is_free;
  bool claimed = false;
};

// A parent, one of whose threads takes a handle and lets it go while another forks.
struct BusyParent {
  BusyParent() { lease.cells_used.Init(1); }

  void HoldForAWhile() {
    if (!pool.Find(kFirst, lease.cells()[0], gate)) return;
    has_handle = true;
    pool.Read(kFirst);
    rl::ctx().sched();
    has_handle = false;
    hazard::Release(lease.cells()[0]);
  }

  // Returns whether the child inherits the handle. A fork copies memory at one instant, and is not
  // counted on to order anything.
  [[nodiscard]] bool Fork() const {
    rl::ctx().sched();
    return has_handle;
  }

  ModelLease lease;
  ModelGate gate;
  ModelPool pool{lease, {kFirst}};
  bool has_handle = false;
};

// The thread that forks goes on as the child, which uses its inheritance or else looks up.
struct ForkDuringASweep : rl::test_suite<ForkDuringASweep, 3>, BusyParent {
  void thread(unsigned index) {
    if (index == 0) pool.Sweep();
    if (index == 1) HoldForAWhile();
    if (index != 2) return;
    hazard::HandOver(gate, lease, 1, child, [this] { pool.Send(child); });
    const bool inherited = Fork();
    hazard::SetGate(gate, Gate::kOpen);
    if (inherited || pool.Find(kFirst, child.cells()[0], childs_gate)) pool.Read(kFirst);
    hazard::Release(child.cells()[0]);
  }
  void after() { RL_ASSERT(pool.Sweep() == 0); }

  ModelLease child;
  ModelGate childs_gate;
};

struct ForkWithoutANewLease : rl::test_suite<ForkWithoutANewLease, 3>, BusyParent {
  void thread(unsigned index) {
    if (index == 0) pool.Sweep();
    if (index == 1) HoldForAWhile();
    if (index != 2) return;
    hazard::KeepForChild(gate, lease, 1);
    const bool inherited = Fork();
    hazard::SetGate(gate, Gate::kOpen);
    if (!inherited) return;
    pool.Read(kFirst);
    // The lease has no room for a second set of copies.
    RL_ASSERT(gate.load(std::memory_order_relaxed) == Gate::kRetired);
  }
};

// Each generation forks and lets go at once, so that a hold can keep ahead of a scan.
struct ForksInARow : rl::test_suite<ForksInARow, 2> {
  void before() { leases[0].InitHolding(kFirst); }
  void thread(unsigned index) {
    if (index == 0) {
      pool.Sweep();
      return;
    }
    for (size_t i = 0; i < gates.size(); ++i) {
      hazard::HandOver(gates[i], leases[i], 1, leases[i + 1], [&] { pool.Send(leases[i + 1]); });
      hazard::Release(leases[i].cells()[0]);
    }
    pool.Read(kFirst);
  }
  void after() { RL_ASSERT(pool.Sweep() == 1); }

  std::array<ModelLease, 3> leases;
  std::array<ModelGate, 2> gates;
  ModelPool pool{leases[0], {kFirst}};
};

// Tries every schedule with up to two preemptions. Writes a failing one to `log`.
template <typename Scenario>
bool Passes(std::ostream& log) {
  std::ostream nowhere(nullptr);
  rl::test_params params;
  params.search_type = rl::sched_bound;
  params.context_bound = 2;
  params.output_stream = &log;
  params.progress_stream = &nowhere;
  return rl::simulate<Scenario>(params);
}

bool AllScenariosPass(std::optional<Mutation> mutation, std::ostream& log) {
  mutator.Set(mutation);
  // The quickest come first.
  return Passes<HitDuringASweep>(log) && Passes<ForkWithoutANewLease>(log) &&
         Passes<MissDuringASweep>(log) && Passes<ForksInARow>(log) && Passes<ForkDuringASweep>(log);
}

TEST(HazardModel, HoldsAndNeedsEveryAccessWithItsMemoryOrder) {
  ASSERT_TRUE(AllScenariosPass(std::nullopt, std::cout));
  ASSERT_FALSE(mutator.sites().empty());

  std::ostream nowhere(nullptr);
  for (const Site& site : mutator.sites()) {
    SCOPED_TRACE(std::string(site.is_store ? "the store" : "the load") +
                 " at hazard.h:" + std::to_string(site.line));
    EXPECT_FALSE(AllScenariosPass(Mutation{site, Fault::kTakenOut}, nowhere));
    if (site.order != std::memory_order_relaxed) {
      EXPECT_FALSE(AllScenariosPass(Mutation{site, Fault::kWeakened}, nowhere));
    }
  }
  std::cout << "Mutated " << mutator.sites().size() << " accesses.\n";
}

}  // namespace
}  // namespace shapecache::test
