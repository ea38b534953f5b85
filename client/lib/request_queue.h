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

// A key that the pool lacks, and where its answer goes.
struct Miss {
  const Key* key;
  RecordHandle* answer;
};

// What one thread wants of the daemon. It lives on that thread's stack.
struct Request {
  // At most one of these two is set. With neither, the request only wants a connection.
  std::span<const Miss> misses;  // No more than kMaxBatch.
  FrameWriter* question = nullptr;
  // The caller has no private answer to give, so it tries even where the last try failed.
  bool required = false;

  bool done = false;
  std::optional<Failure> failure;  // The misses may be answered in part.
  std::vector<int64_t> reply;      // To the question.

  int connections_lost = 0;
  uint64_t epoch = 0;  // The queue's, while it is in the queue.
  std::list<Request*>::iterator position;
  ConditionVariable wake;
};

// The requests of one client's threads, in the order of their arrival. Misses that wait together
// share one frame. Each request is woken alone, when it is done or when it should take over the
// socket.
//
// Its owner guards it with the process lock.
// Invariant: a request stays in the queue, also while it is sent, until it is done or withdrawn.
class RequestQueue {
 public:
  [[nodiscard]] bool Contains(const Request& request) const noexcept {
    return request.epoch == epoch_;
  }
  void Add(Request& request);
  // If the request was sent, its part of the reply will be ignored.
  void Withdraw(Request& request) noexcept;
  void Finish(Request& request, std::optional<Failure> failure) noexcept;
  void WakeFirst() noexcept;

  // Sends the first requests, unless they only want what the attachment has. No reply may be due.
  void SendNext(Attachment& attachment) SC_REQUIRES(process_mutex);
  // Gives the sent requests their answers, and tells the daemon that it need hold those no longer.
  void Deliver(const Frame& reply, Attachment& attachment) SC_REQUIRES(process_mutex);
  // The sent requests will be sent again, unless this has happened to them before.
  void LoseConnection();

  // Empties the queue without touching a request, since a new thread may have its stack by now. A
  // thread that forked inside its interrupt check finds its own gone, and adds it again.
  void AfterForkInChild() noexcept;

 private:
  struct Sent {
    Request* request;  // Null once it is withdrawn.
    size_t key_count;
  };

  void DeliverRecords(Words payload, std::span<const Sent> sent, Attachment& attachment)
      SC_REQUIRES(process_mutex);

  uint64_t epoch_ = 1;
  std::list<Request*> queue_;
  std::vector<Sent> sent_;
};

}  // namespace shapecache::internal
