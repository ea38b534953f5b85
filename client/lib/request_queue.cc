#include "client/lib/request_queue.h"

#include <algorithm>
#include <utility>

#include "core/arena/hazard.h"
#include "core/wire/messages.h"

namespace shapecache::internal {
namespace {

// Moves records that the daemon has granted into holds. Returns false if the holds run out.
bool Claim(std::span<const Miss> misses, std::span<const Offset> records, Attachment& attachment)
    SC_REQUIRES(process_mutex) {
  for (size_t i = 0; i < misses.size(); ++i) {
    if (records[i] == Offset::kNone || *misses[i].answer) continue;
    Hold* hold = attachment.lease().TakeHold();
    if (hold == nullptr) return false;
    hazard::Claim(*hold->cell, records[i]);
    hold->record.store(records[i], std::memory_order_relaxed);
    *misses[i].answer = RecordHandle::Adopt(attachment.reader().RecordAt(records[i]), *hold);
  }
  return true;
}

bool AllAnswered(std::span<const Miss> misses) {
  return std::ranges::all_of(misses,
                             [](const Miss& miss) { return miss.answer->record != nullptr; });
}

}  // namespace

void RequestQueue::Add(Request& request) {
  request.position = queue_.insert(queue_.end(), &request);
  request.epoch = epoch_;
}

void RequestQueue::Withdraw(Request& request) noexcept {
  if (!Contains(request)) return;
  request.epoch = 0;
  queue_.erase(request.position);
  const auto sent = std::ranges::find(sent_, &request, &Sent::request);
  if (sent != sent_.end()) sent->request = nullptr;
}

void RequestQueue::Finish(Request& request, std::optional<Failure> failure) noexcept {
  Withdraw(request);
  request.done = true;
  request.failure = std::move(failure);
  request.wake.NotifyAll();
}

void RequestQueue::WakeFirst() noexcept {
  if (!queue_.empty()) queue_.front()->wake.NotifyAll();
}

void RequestQueue::SendNext(Attachment& attachment) {
  if (queue_.empty()) return;
  Channel& channel = attachment.channel();
  Request& first = *queue_.front();
  if (first.question != nullptr) {
    // Another thread may have asked for the miss queue meanwhile.
    if (first.question->type() == FrameType::kMissQueue && !attachment.may_ask_for_miss_queue()) {
      return Finish(first, std::nullopt);
    }
    sent_ = {{&first, 0}};
    return channel.Send(*first.question);
  }
  if (first.misses.empty()) return Finish(first, std::nullopt);

  FrameWriter frame(FrameType::kIntern);
  sent_.clear();
  size_t room = kMaxBatch;
  for (Request* request : queue_) {
    if (request->misses.empty() || request->misses.size() > room) break;
    for (const Miss& miss : request->misses) PutKey(frame, *miss.key);
    room -= request->misses.size();
    sent_.push_back({request, request->misses.size()});
  }
  channel.Send(frame);
}

void RequestQueue::Deliver(const Frame& reply, Attachment& attachment) {
  const std::vector<Sent> sent = std::exchange(sent_, {});
  // The queue is opened here, since the thread that asked for it may have given up.
  if (attachment.channel().awaited() == FrameType::kMissQueue) attachment.OpenMissQueue();
  if (reply.header.type == FrameType::kIntern) {
    DeliverRecords(reply.payload, sent, attachment);
  } else {
    std::optional<Failure> failure;
    if (reply.header.type == FrameType::kError) {
      failure = {Fallback::kUnavailable, TakeError(reply.payload)};
    }
    for (const auto& [request, key_count] : sent) {
      if (request == nullptr) continue;
      request->reply.assign(reply.payload.begin(), reply.payload.end());
      Finish(*request, failure);
    }
  }
  // Also where it names no record: sequence numbers wrap, so the acknowledged one must keep up.
  hazard::Acknowledge(attachment.lease().layout(), reply.header.sequence);
}

void RequestQueue::DeliverRecords(Words payload, std::span<const Sent> sent,
                                  Attachment& attachment) {
  size_t total = 0;
  for (const Sent& part : sent) total += part.key_count;
  const InternReply interned = TakeInternReply(payload, total);
  const size_t first_refused =
      std::ranges::find(interned.records, Offset::kNone) - interned.records.begin();
  size_t end = 0;
  for (const auto& [request, key_count] : sent) {
    const size_t begin = std::exchange(end, end + key_count);
    if (request == nullptr) continue;
    if (!Claim(request->misses, std::span(interned.records).subspan(begin), attachment)) {
      Finish(*request, OutOfHandles(attachment.lease()));
    } else if (AllAnswered(request->misses)) {
      Finish(*request, std::nullopt);
    } else if (first_refused >= begin) {
      Finish(*request, Failure{Fallback::kExhausted, {ErrorCode::kExhausted, interned.shortage}});
    }
    // Otherwise it is sent again: after an earlier request's refusal, the daemon did not evict.
  }
}

void RequestQueue::LoseConnection() {
  // A restart shows only when the old connection is used, so one loss is worth a second try.
  for (const auto& [request, key_count] : std::exchange(sent_, {})) {
    if (request == nullptr || ++request->connections_lost < 2) continue;
    Finish(*request,
           Failure{Fallback::kUnavailable, {ErrorCode::kUnavailable, "the daemon hung up"}});
  }
}

void RequestQueue::AfterForkInChild() noexcept {
  ++epoch_;
  queue_.clear();
  sent_.clear();
}

}  // namespace shapecache::internal
