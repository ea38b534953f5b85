// An atomic variable that Relacy checks, and whose accesses a test can weaken or take out.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <optional>
#include <source_location>
#include <span>
#include <string_view>

// <relacy/relacy.hpp> would also redefine `new`, `delete` and the memory orders as macros.
// clang-format off
#include <relacy/base.hpp>
#include <relacy/context.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/atomic.hpp>
#include <relacy/var.hpp>
#include <relacy/test_suite.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/semaphore.hpp>
#include <relacy/stdlib/event.hpp>
// clang-format on

namespace shapecache::test {

// One load or store in the source of hazard.h.
struct Site {
  uint32_t line = 0;
  bool is_store = false;
  std::memory_order order = std::memory_order_relaxed;

  friend bool operator==(const Site&, const Site&) = default;
};

enum class Fault {
  // A sequentially consistent access only acquires or releases, and one that did that is relaxed.
  kWeakened,
  // A store does nothing, and a load gives the variable's first value.
  kTakenOut,
};

struct Mutation {
  Site site;
  Fault fault;
};

// Notes the sites that have run, and says which one is mutated. It must not allocate, since Relacy
// reports whatever outlives an iteration as a leak.
class Mutator {
 public:
  void Set(std::optional<Mutation> mutation) { mutation_ = mutation; }
  [[nodiscard]] std::span<const Site> sites() const { return std::span(sites_).first(count_); }

  // Returns the fault for this access, if it has one.
  std::optional<Fault> Visit(std::source_location where, bool is_store, std::memory_order order) {
    if (!std::string_view(where.file_name()).ends_with("/hazard.h")) return std::nullopt;
    const Site site{where.line(), is_store, order};
    if (std::ranges::count(sites(), site) == 0) sites_.at(count_++) = site;
    if (mutation_ && mutation_->site == site) return mutation_->fault;
    return std::nullopt;
  }

 private:
  std::optional<Mutation> mutation_;
  std::array<Site, 64> sites_;
  size_t count_ = 0;
};

inline Mutator mutator;

// Has the part of std::atomic's interface that hazard.h uses.
template <typename T>
class CheckedAtomic {
 public:
  CheckedAtomic() { Init(T()); }

  // Call before the threads start.
  void Init(T value) {
    first_ = value;
    bits_.store(ToBits(value), rl::mo_relaxed, RL_INFO);
  }

  T load(std::memory_order order,
         std::source_location where = std::source_location::current()) const {
    const std::optional<Fault> fault = mutator.Visit(where, false, order);
    if (fault == Fault::kTakenOut) return first_;
    return FromBits(bits_.load(OrderFor(order, rl::mo_acquire, fault), InfoFor(where)));
  }

  void store(T value, std::memory_order order,
             std::source_location where = std::source_location::current()) {
    const std::optional<Fault> fault = mutator.Visit(where, true, order);
    if (fault == Fault::kTakenOut) return;
    bits_.store(ToBits(value), OrderFor(order, rl::mo_release, fault), InfoFor(where));
  }

 private:
  // `one_way` is acquire for a load, and release for a store.
  static rl::memory_order OrderFor(std::memory_order order, rl::memory_order one_way,
                                   std::optional<Fault> fault) {
    const bool weakened = fault == Fault::kWeakened;
    if (order == std::memory_order_seq_cst) return weakened ? one_way : rl::mo_seq_cst;
    return weakened || order == std::memory_order_relaxed ? rl::mo_relaxed : one_way;
  }

  static rl::debug_info InfoFor(std::source_location where) {
    return {"", where.file_name(), where.line()};
  }

  static uint32_t ToBits(T value) {
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
  }

  static T FromBits(uint32_t bits) {
    T value;
    std::memcpy(static_cast<void*>(&value), &bits, sizeof value);
    return value;
  }

  T first_;
  rl::atomic<uint32_t> bits_;
};

}  // namespace shapecache::test
