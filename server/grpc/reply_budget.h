// Limits the memory of the gRPC replies that are being built, or that their peers have not read
// yet.
//
// A reply's size is known only once it is built, and gRPC cannot take one back from a peer that has
// stopped reading. Hence these rules:
//
// 1. A call starts once the budget has room for the largest reply. It reserves that much, and gives
//    back the excess when its reply is built. Calls wait for room in order of arrival.
// 2. A reply is stalled once it has been unread for kStallTime. If stalled replies alone leave too
//    little room for rule 1, waiting would not help, so calls start without a reservation.
// 3. A reply without a reservation is refused unless it takes at most half of the room that is
//    left. So peers that stall on large replies cannot block smaller ones.
// 4. Waiting calls keep their requests in memory. Those requests have a separate budget of 8 MiB.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <thread>
#include <utility>

#include "core/os/mutex.h"

namespace shapecache::server {

// Thread-safe. It must outlive its shares, and no call may be waiting when it is destroyed.
class ReplyBudget {
 public:
  class Share;

  ReplyBudget(size_t total_bytes, size_t largest_reply_bytes);
  ~ReplyBudget();

  // Returns a share of the budget, or nullopt if the call must wait for one with AwaitShare.
  std::optional<Share> TryGetShare();

  // Queues a call, and returns at once. When the call's turn comes, the budget's own thread calls
  // `receive`, which must be quick. Throws Error(kExhausted) if the request exceeds the budget of
  // rule 4.
  void AwaitShare(size_t request_bytes, std::function<void(Share)> receive);

 private:
  using Clock = internal::Clock;

  struct Reply {
    size_t bytes = 0;
    Clock::time_point stalls_at = Clock::time_point::max();  // Never, while it is being built.
  };
  struct WaitingCall {
    size_t request_bytes = 0;
    std::function<void(Share)> receive;
  };

  void GrantToWaitingCalls() SC_EXCLUDES(mutex_);
  std::optional<Share> TryGrant() SC_REQUIRES(mutex_);
  [[nodiscard]] size_t StalledBytes() const SC_REQUIRES(mutex_);
  [[nodiscard]] bool LeavesRoomForLargestReply(size_t bytes) const {
    return bytes + largest_reply_bytes_ <= total_bytes_;
  }

  const size_t total_bytes_;
  const size_t largest_reply_bytes_;
  internal::Mutex mutex_;
  internal::ConditionVariable changed_;
  std::list<Reply> replies_ SC_GUARDED_BY(mutex_);
  size_t reply_bytes_ SC_GUARDED_BY(mutex_) = 0;
  std::deque<WaitingCall> waiting_ SC_GUARDED_BY(mutex_);
  size_t waiting_bytes_ SC_GUARDED_BY(mutex_) = 0;
  bool stopping_ SC_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

// One reply's part of the budget. Destroying it gives that part back.
class ReplyBudget::Share {
 public:
  Share(Share&& other) noexcept
      : budget_(std::exchange(other.budget_, nullptr)), reply_(other.reply_) {}
  Share& operator=(Share other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(reply_, other.reply_);
    return *this;
  }
  ~Share();

  // Records the size of the reply that is about to be sent. Throws Error(kExhausted) if rule 3
  // refuses the reply.
  void Commit(size_t bytes);

 private:
  friend class ReplyBudget;
  Share(ReplyBudget& budget, std::list<Reply>::iterator reply) : budget_(&budget), reply_(reply) {}

  ReplyBudget* budget_;  // Null once moved from.
  std::list<Reply>::iterator reply_;
};

}  // namespace shapecache::server
