#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "client/lib/attachment.h"
#include "client/lib/failure.h"
#include "client/lib/hold.h"
#include "client/lib/process_lock.h"
#include "core/wire/frame.h"

namespace shapecache::internal {

// A key that was not found in the pool, and the place to store its answer.
struct Miss {
  const Key* key;
  RecordHandle* answer;
};

// One thread's request to the daemon. It lives on that thread's stack.
struct Request {
  // At most one of these two is set. With neither, the request only asks for a connection.
  std::span<const Miss> misses;     // No more than kMaxBatch.
  FrameWriter* question = nullptr;  // Any other frame, such as kExists or kStats.
  // Set if the caller will not fall back to a private copy. The request then tries to attach even
  // during a back-off, and waits even if an earlier reply is overdue.
  bool required = false;

  bool done = false;
  std::optional<Failure> failure;  // Even if this is set, some misses may have answers.
  std::vector<int64_t> reply;      // The payload of the reply to `question`.

  int connections_lost = 0;
  uint64_t epoch = 0;  // Equals RequestQueue::epoch_ while the request is queued.
  std::list<Request*>::iterator position;
  ConditionVariable wake;
};

// The requests of one client's threads, in the order of their arrival. Misses that are waiting at
// the same time are sent in one frame. Each thread is woken separately, when its request is done or
// when it should take over the socket.
//
// Its owner guards it with the process lock.
// Invariant: a request stays in the queue until it is done or withdrawn, even after it was sent.
class RequestQueue {
 public:
  [[nodiscard]] bool Contains(const Request& request) const noexcept {
    return request.epoch == epoch_;
  }
  void Add(Request& request);
  // Removes `request` from the queue. If it was sent, its part of the reply will be ignored.
  void Withdraw(Request& request) noexcept;
  void Finish(Request& request, std::optional<Failure> failure) noexcept;
  void WakeFirst() noexcept;

  // Sends the first request, with as many following misses as fit in the frame. If the first
  // request only asks for a connection or a miss queue, and needs no frame for that, it is finished
  // instead. Call this only when no reply is due.
  void SendNext(Attachment& attachment) SC_REQUIRES(process_mutex);
  // Gives the sent requests their answers. It then acknowledges the reply, which tells the daemon
  // that it can stop holding those records for this client.
  void Deliver(const Frame& reply, Attachment& attachment) SC_REQUIRES(process_mutex);
  // Call this when the connection is lost. The requests that were in flight will be sent again, but
  // one that has now lost two connections fails.
  void LoseConnection();

  // Empties the queue without touching any request. The other threads do not exist in the child,
  // and their stacks may be reused. If this thread forked inside its interrupt check, it finds its
  // own request gone from the queue, and adds it again.
  void AfterForkInChild() noexcept;

 private:
  struct Sent {
    Request* request;  // Null once it is withdrawn.
    size_t key_count;
  };

  void DeliverRecords(Words payload, std::span<const Sent> sent, Attachment& attachment)
      SC_REQUIRES(process_mutex);

  uint64_t epoch_ = 1;  // Raised in a forked child, so that no older request counts as queued.
  std::list<Request*> queue_;
  std::vector<Sent> sent_;
};

}  // namespace shapecache::internal
