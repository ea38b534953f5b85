#include "server/grpc/reply_budget.h"

#include <chrono>
#include <string>
#include <utility>

#include "core/text/byte_size.h"
#include "shapecache/error.h"

namespace shapecache::server {
namespace {

using internal::MutexLock;

constexpr size_t kMaxWaitingRequestBytes = size_t{8} << 20;
constexpr std::chrono::seconds kStallTime(4);
// Nothing signals that a reply has stalled, so a waiting call looks this often.
constexpr std::chrono::milliseconds kStallCheckInterval(100);

}  // namespace

ReplyBudget::ReplyBudget(size_t total_bytes, size_t largest_reply_bytes)
    : total_bytes_(total_bytes),
      largest_reply_bytes_(largest_reply_bytes),
      thread_([this] { GrantToWaitingCalls(); }) {}

ReplyBudget::~ReplyBudget() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  changed_.NotifyAll();
}

std::optional<ReplyBudget::Share> ReplyBudget::TryGetShare() {
  const MutexLock lock(mutex_);
  return waiting_.empty() ? TryGrant() : std::nullopt;
}

void ReplyBudget::AwaitShare(size_t request_bytes, std::function<void(Share)> receive) {
  const MutexLock lock(mutex_);
  if (waiting_bytes_ + request_bytes > kMaxWaitingRequestBytes) {
    throw Error(ErrorCode::kExhausted,
                text::FormatByteSize(waiting_bytes_) +
                    " of requests are waiting for room for their replies: try again");
  }
  waiting_.push_back({request_bytes, std::move(receive)});
  waiting_bytes_ += request_bytes;
  changed_.NotifyAll();
}

void ReplyBudget::GrantToWaitingCalls() {
  const MutexLock lock(mutex_);
  while (!stopping_) {
    if (waiting_.empty()) {
      changed_.Wait(mutex_);
    } else if (std::optional<Share> share = TryGrant()) {
      const WaitingCall call = std::move(waiting_.front());
      waiting_.pop_front();
      waiting_bytes_ -= call.request_bytes;
      const internal::MutexUnlock unlock(mutex_);
      call.receive(*std::move(share));
    } else {
      changed_.WaitUntil(mutex_, Clock::now() + kStallCheckInterval);
    }
  }
}

std::optional<ReplyBudget::Share> ReplyBudget::TryGrant() {
  const bool has_room = LeavesRoomForLargestReply(reply_bytes_);
  if (!has_room && LeavesRoomForLargestReply(StalledBytes())) return std::nullopt;
  const auto reply =
      replies_.insert(replies_.end(), {.bytes = has_room ? largest_reply_bytes_ : 0});
  reply_bytes_ += reply->bytes;
  return Share(*this, reply);
}

size_t ReplyBudget::StalledBytes() const {
  const Clock::time_point now = Clock::now();
  size_t bytes = 0;
  for (const Reply& reply : replies_) {
    if (reply.stalls_at <= now) bytes += reply.bytes;
  }
  return bytes;
}

ReplyBudget::Share::~Share() {
  if (budget_ == nullptr) return;
  const MutexLock lock(budget_->mutex_);
  budget_->reply_bytes_ -= reply_->bytes;
  budget_->replies_.erase(reply_);
  if (!budget_->waiting_.empty()) budget_->changed_.NotifyAll();
}

void ReplyBudget::Share::Commit(size_t bytes) {
  const MutexLock lock(budget_->mutex_);
  size_t& in_flight = budget_->reply_bytes_;
  const bool reserved = reply_->bytes != 0;
  if (!reserved && in_flight + 2 * bytes > budget_->total_bytes_) {
    throw Error(ErrorCode::kExhausted,
                "there is no room for a reply of " + text::FormatByteSize(bytes) +
                    ", since clients have not read " + text::FormatByteSize(in_flight) +
                    " of earlier ones: try again, ask for less at a time, or use StreamOffsets");
  }
  in_flight = in_flight - reply_->bytes + bytes;
  *reply_ = {bytes, Clock::now() + kStallTime};
  if (!budget_->waiting_.empty()) budget_->changed_.NotifyAll();
}

}  // namespace shapecache::server
