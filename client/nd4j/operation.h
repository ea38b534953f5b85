// The rule for when a pack may be released.
//
// libnd4j never frees a pack, so it and ND4J keep raw pointers to one long after they have
// destroyed the TadPack. None of them outlives the call of an operation method
// (operation_methods.h) under which the pack was asked for. So:
//
// 1. Each such call has an Operation on its thread's stack. A nested call joins the outer one.
// 2. A thread of an OpenMP region that the call starts joins it too, until its share of the region
//    is done. The region ends before the call does.
// 3. A pack belongs to the operation that its thread has joined, and is released at its end.
// 4. A thread that has joined none gets its pack from libnd4j, which keeps it for ever.
//
// So a thread that is idle or has ended keeps no pack, and unforeseen code is as safe as it is
// without the agent.
#pragma once

#include "client/nd4j/pack_set.h"

namespace shapecache::nd4j {

// Make it on the stack.
class Operation {
 public:
  // Has this thread join `operation` for a scope, unless it has joined one already.
  class Membership {
   public:
    explicit Membership(Operation& operation) noexcept : joined_(current_ == nullptr) {
      if (joined_) current_ = &operation;
    }
    Membership(const Membership&) = delete;
    Membership& operator=(const Membership&) = delete;
    ~Membership() {
      if (joined_) current_ = nullptr;
    }

   private:
    const bool joined_;
  };

  // The one that this thread has joined, or null.
  static Operation* Current() noexcept { return current_; }

  // For any thread that has joined. The result lives as long as the operation does.
  const PackParts& GetOrCreate(const TadRequest& request, const PackSource& source) {
    return &current_ == owner_ ? own_packs_.GetOrCreate(request, source)
                               : helpers_packs_.GetOrCreate(request, source);
  }

 private:
  static inline constinit thread_local Operation* current_ = nullptr;

  // A thread-local's address tells threads apart.
  Operation* const* const owner_ = &current_;
  // Nearly all requests come from the operation's own thread, which so needs no lock.
  PackSet own_packs_;
  LockedPackSet helpers_packs_;
  const Membership membership_{*this};
};

}  // namespace shapecache::nd4j
