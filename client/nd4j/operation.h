// Decides when the ND4J agent may release a pack.
//
// libnd4j never frees a pack, so it and ND4J keep raw pointers into one long after they have
// destroyed the TadPack object. But no such pointer outlives the operation during which the pack
// was requested. An operation is one call of a Java method that operation_methods.h lists. So:
//
// 1. Each such call has an Operation on its thread's stack. A nested call joins the outer one.
// 2. A thread of an OpenMP region that the call starts joins it too, until its share of the region
//    is done. The region ends before the call does.
// 3. A pack belongs to the operation that the requesting thread has joined, and is released when
//    that operation ends.
// 4. A thread that has joined no operation gets its pack from libnd4j, which keeps it for ever.
//
// So a thread that is idle or has ended keeps no pack, and code paths that we did not foresee are
// as safe as they are without the agent.
#pragma once

#include "client/nd4j/pack_set.h"

namespace shapecache::nd4j {

// Owns the packs of one operation. Construct it on the stack of the thread that makes the call.
class Operation {
 public:
  // Makes this thread join `operation` for a scope, unless it has joined one already.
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

  // Returns the operation that this thread has joined, or null.
  static Operation* Current() noexcept { return current_; }

  // Any thread that has joined may call this. The result lives as long as the operation does.
  const PackParts& GetOrCreate(const TadRequest& request, const PackSource& source) {
    return &current_ == owner_ ? own_packs_.GetOrCreate(request, source)
                               : helpers_packs_.GetOrCreate(request, source);
  }

 private:
  static inline constinit thread_local Operation* current_ = nullptr;

  // Identifies the thread that made this operation, by the address of its thread-local.
  Operation* const* const owner_ = &current_;
  // Nearly all requests come from the operation's own thread, so that has a set with no lock.
  // OpenMP's threads share the other.
  PackSet own_packs_;
  LockedPackSet helpers_packs_;
  const Membership membership_{*this};
};

}  // namespace shapecache::nd4j
