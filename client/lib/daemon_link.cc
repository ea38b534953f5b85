#include "client/lib/daemon_link.h"

#include <utility>

namespace shapecache::internal {
namespace {

Failure TimedOut() {
  return {Fallback::kTimeout, {ErrorCode::kUnavailable, "the daemon did not answer in time"}};
}

Failure Gone(const char* message) {
  return {Fallback::kUnavailable, {ErrorCode::kUnavailable, message}};
}

// Reads the reply to a request that timed out, if there is one. Returns whether none is due now.
bool SkipLateReply(const std::shared_ptr<Attachment>& attachment, Clock::time_point deadline,
                   ProcessLock& lock) {
  Channel& channel = attachment->channel();
  if (!channel.reply_due()) return true;
  const std::optional<Frame> late = channel.Await(deadline, lock);
  if (late) DaemonLink::Reply{attachment, *late}.Acknowledge();
  return late && !channel.lost();
}

}  // namespace

// The right to use the dialer and the socket, which outlasts letting go of the lock.
class DaemonLink::Turn {
 public:
  Turn(DaemonLink& link, Clock::time_point deadline, ProcessLock& lock)
      : link_(link),
        taken_(ProcessCondition().wait_until(lock, deadline, [&] { return !link.busy_; })) {
    if (taken_) link_.busy_ = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (!taken_) return;
    link_.busy_ = false;
    if (link_.closed_) link_.Close();
    ProcessCondition().notify_all();
  }

  explicit operator bool() const noexcept { return taken_; }

 private:
  DaemonLink& link_;
  const bool taken_;
};

void DaemonLink::Reply::Acknowledge() const noexcept {
  // Pairs with the load in Lease::ReadHolds: who sees this sees the cells.
  attachment->lease().layout().acknowledged.store(frame.header.sequence, std::memory_order_release);
}

std::vector<Attachment*> DaemonLink::attachments() const {
  std::vector<Attachment*> all;
  all.reserve(retired_.size() + 1);
  for (const std::shared_ptr<Attachment>& attachment : retired_) all.push_back(attachment.get());
  if (current_) all.push_back(current_.get());
  return all;
}

std::optional<Failure> DaemonLink::Connect(const Patience& patience, ProcessLock& lock) {
  const Turn turn(*this, patience.deadline, lock);
  return turn ? EnsureConnected(patience, lock) : TimedOut();
}

std::optional<Failure> DaemonLink::EnsureConnected(const Patience& patience, ProcessLock& lock) {
  if (closed_) return Gone("the client is closed");
  if (current_ && current_->connected()) return std::nullopt;
  std::shared_ptr<Attachment> fresh = dialer_.Dial(patience, lock);
  if (!fresh) return dialer_.failure();
  RetireCurrent();
  current_ = std::move(fresh);
  ++attachments_made_;
  TendRetired();
  return std::nullopt;
}

std::variant<DaemonLink::Reply, Failure> DaemonLink::Call(FrameWriter& request,
                                                          const Patience& patience,
                                                          ProcessLock& lock) {
  const Turn turn(*this, patience.deadline, lock);
  if (!turn) return TimedOut();
  // A restart shows only when the old connection is used, so one loss is worth a second try.
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (std::optional<Failure> failure = EnsureConnected(patience, lock)) return *failure;
    const std::shared_ptr<Attachment> attachment = current_;
    std::optional<Frame> reply;
    if (SkipLateReply(attachment, patience.late_deadline(), lock)) {
      attachment->channel().Send(request);
      reply = attachment->channel().Await(patience.deadline, lock);
    }
    if (closed_ || !attachment->connected()) continue;
    if (!reply) return TimedOut();
    if (reply->header.type == FrameType::kError) {
      return Failure{Fallback::kUnavailable, TakeError(reply->payload)};
    }
    return Reply{attachment, *reply};
  }
  return Gone("the daemon hung up");
}

void DaemonLink::Maintain(ProcessLock& lock) {
  if (busy_) return;
  const Turn turn(*this, {}, lock);
  if (current_ && current_->channel().Probe()) SkipLateReply(current_, {}, lock);
  EnsureConnected({}, lock);
  TendRetired();
}

void DaemonLink::RetireCurrent() {
  if (!current_) return;
  retired_.push_back(std::move(current_));
  retired_.back()->Retire();
}

void DaemonLink::TendRetired() noexcept {
  std::erase_if(retired_, [this](const std::shared_ptr<Attachment>& attachment) {
    attachment->Tend();
    if (attachment->released()) hits_of_released_ += attachment->lease().hits();
    return attachment->released();
  });
  Report();
}

void DaemonLink::ReportFallback(Fallback reason) noexcept {
  ++unreported_[static_cast<size_t>(reason)];
  Report();
}

void DaemonLink::Report() noexcept {
  if (!current_ || !current_->connected()) return;
  LeaseLayout& lease = current_->lease().layout();
  for (size_t reason = 0; reason < kFallbackCount; ++reason) {
    lease.fallbacks[reason].fetch_add(std::exchange(unreported_[reason], 0),
                                      std::memory_order_relaxed);
  }
  for (const std::shared_ptr<Attachment>& attachment : retired_) attachment->ReportTo(current_);
}

void DaemonLink::Describe(LocalStats& stats) {
  TendRetired();
  stats.attached = current_ && current_->channel().Probe() && current_->connected();
  stats.attachments = attachments_made_;
  stats.hits = hits_of_released_;
  for (Attachment* attachment : attachments()) {
    stats.hits += attachment->lease().hits();
    stats.handles += attachment->lease().handles();
    if (attachment != current_.get()) stats.old_arena_bytes += attachment->arena_size();
  }
}

void DaemonLink::Close() noexcept {
  closed_ = true;
  // A thread that has the turn is using the dialer, and calls this again when it is done.
  if (busy_) return;
  dialer_.Reset();
  if (current_) std::exchange(current_, nullptr)->Retire();
  retired_.clear();
}

void DaemonLink::AfterForkInChild() noexcept {
  busy_ = false;
  dialer_.Reset();
  hits_of_released_ = 0;
  unreported_ = {};
}

}  // namespace shapecache::internal
