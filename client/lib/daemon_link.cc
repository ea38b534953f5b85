#include "client/lib/daemon_link.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>

#include "client/lib/deadline.h"
#include "client/lib/process_state.h"
#include "core/shape/tad_plan.h"

namespace shapecache::internal {
namespace {

constexpr auto kInterruptCheckInterval = std::chrono::milliseconds(50);
// Asynchronous misses read no reply, so they look this often for a daemon that has ended.
constexpr auto kMaintenanceInterval = std::chrono::milliseconds(10);
// A healthy daemon lets keys wait for a moment, however short the deadline is.
constexpr auto kShortestStall = std::chrono::milliseconds(250);
constexpr Clock::time_point kWithoutWaiting;

uint64_t TableBytes(const Request& request) {
  uint64_t bytes = 0;
  for (const Miss& miss : request.misses) {
    if (miss.key->is_tad()) bytes += TadCount(*miss.key) * sizeof(int64_t);
  }
  return bytes;
}

// Sleeps while another thread drives. Returns false if `until` has passed without an answer.
bool Follow(Request& request, Clock::time_point until) SC_REQUIRES(process_mutex) {
  if (until != kWithoutWaiting) request.wake.WaitUntil(process_mutex, until);
  return request.done || Clock::now() < until;
}

}  // namespace

void DaemonLink::Call(Request& request) {
  try {
    Await(request);
  } catch (...) {
    Leave(request);
    throw;
  }
  Leave(request);
}

void DaemonLink::Await(Request& request) {
  Deadline deadline(timeout_, FillProgress());
  // While a reply is overdue, a new request only looks for it. So a hung daemon costs one timeout.
  bool may_wait = request.required || !channel().overdue();
  while (!request.done) {
    if (!queue_.Contains(request)) queue_.Add(request);
    Clock::time_point until = may_wait ? deadline.time() : kWithoutWaiting;
    if (check_interrupt_) until = std::min(until, Clock::now() + kInterruptCheckInterval);

    const bool moved_on = driver_ == nullptr ? Drive(request, until) : Follow(request, until);
    may_wait = may_wait || !channel().overdue();
    if (moved_on) continue;

    if (!may_wait || (Clock::now() >= deadline.time() &&
                      !deadline.Extend(FillProgress(), TableBytes(request)))) {
      channel().MarkOverdue();
      return queue_.Finish(request, TimedOut());
    }
    if (check_interrupt_) {
      const MutexUnlock unlock(process_mutex);
      check_interrupt_();
    }
  }
}

bool DaemonLink::Drive(Request& request, Clock::time_point until) {
  driver_ = &request;
  const bool answered = attachments_.connected() ? Exchange(until) : Attach(request, until);
  driver_ = nullptr;
  if (closed_) Close();
  return answered;
}

bool DaemonLink::Attach(Request& request, Clock::time_point until) {
  queue_.LoseConnection();
  if (request.done) return true;
  if (closed_) {
    queue_.Finish(request, Failure{Fallback::kUnavailable,
                                   {ErrorCode::kUnavailable, "the client is closed"}});
    return true;
  }
  if (request.required || !dialer_.backing_off()) {
    if (std::shared_ptr<Attachment> fresh = dialer_.Dial(until, attachments_.all())) {
      attachments_.Add(std::move(fresh));
      return true;
    }
    if (dialer_.pending()) return false;
  }
  queue_.Finish(request, dialer_.failure());
  return true;
}

bool DaemonLink::Exchange(Clock::time_point until) {
  // It may be retired and released while this waits.
  const std::shared_ptr<Attachment> attachment = attachments_.current();
  Channel& connection = attachment->channel();
  if (!connection.reply_due()) queue_.SendNext(*attachment);
  if (!connection.reply_due()) return true;
  const std::optional<Frame> reply = connection.Await(until);
  if (!attachment->connected()) return true;
  if (reply) queue_.Deliver(*reply, *attachment);
  return reply.has_value();
}

void DaemonLink::Leave(Request& request) noexcept {
  if (driver_ == &request) driver_ = nullptr;  // Drive has thrown.
  queue_.Withdraw(request);
  if (driver_ == nullptr) queue_.WakeFirst();
}

AsyncSender* DaemonLink::PrepareAsyncSender() {
  if (const Clock::time_point now = Clock::now(); now >= next_maintenance_) {
    next_maintenance_ = now + kMaintenanceInterval;
    if (attachments_.connected()) Maintain();
  }
  if (attachments_.connected() && attachments_.all().back()->may_ask_for_miss_queue()) {
    FrameWriter question(FrameType::kMissQueue, kProtocolVersion);
    Request request{.question = &question};
    Call(request);
  }
  return attachments_.connected() ? attachments_.all().back()->async_sender() : nullptr;
}

std::optional<Failure> DaemonLink::SendAsync(AsyncSender& sender, const Key& key) {
  const Clock::duration stalled = sender.Send(key, channel());
  if (stalled <= timeout_ || stalled <= kShortestStall) return std::nullopt;
  return TimedOut();
}

void DaemonLink::Maintain() noexcept {
  ProcessState::Get().ReleaseUnusedAttachments();
  if (driver_ != nullptr) return;
  if (attachments_.connected()) channel().Probe();
  Request connection;
  try {
    Drive(connection, kWithoutWaiting);
  } catch (const std::exception&) {
    // The hit that called this has its answer, and a later one will try again.
  }
  Leave(connection);
}

const Failure* DaemonLink::KnownFailure() const noexcept {
  return !attachments_.connected() && dialer_.backing_off() ? &dialer_.failure() : nullptr;
}

void DaemonLink::Close() noexcept {
  closed_ = true;
  // A driver is using the dialer or the socket, and calls this again after its step.
  if (driver_ != nullptr) return;
  dialer_.Reset();
  attachments_.RetireAll();
}

void DaemonLink::AfterForkInChild() noexcept {
  driver_ = nullptr;
  dialer_.Reset();
  queue_.AfterForkInChild();
  attachments_.AfterForkInChild();
}

Channel& DaemonLink::channel() noexcept {
  return attachments_.connected() ? attachments_.all().back()->channel() : dialer_.channel();
}

uint64_t DaemonLink::FillProgress() const noexcept {
  return attachments_.connected() ? attachments_.all().back()->fill_progress() : 0;
}

Failure DaemonLink::TimedOut() const {
  return {Fallback::kTimeout,
          {ErrorCode::kUnavailable,
           "the daemon in " + dialer_.directory() + " did not answer in time"}};
}

}  // namespace shapecache::internal
