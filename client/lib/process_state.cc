#include "client/lib/process_state.h"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <new>
#include <utility>

#include "client/lib/attachment.h"
#include "client/lib/session.h"

namespace shapecache::internal {
namespace {

// Made at load time. A first use can race with a fork, during which pthread_atfork waits, and the
// child would then wait for ever for the initialisation to end.
[[maybe_unused]] const ProcessState& kStateAtLoad = ProcessState::Get();

}  // namespace

ProcessState& ProcessState::Get() {
  static auto* const state = new ProcessState;
  return *state;
}

ProcessState::ProcessState() {
  if (pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild) != 0) throw std::bad_alloc();
}

void ProcessState::Add(std::shared_ptr<Session> session) {
  sessions_.push_back(std::move(session));
}

std::shared_ptr<Session> ProcessState::Remove(Session& session) noexcept {
  std::shared_ptr<Session> removed = session.shared_from_this();
  std::erase(sessions_, removed);
  return removed;
}

void ProcessState::Add(std::shared_ptr<Attachment> attachment) {
  attachments_.push_back(std::move(attachment));
}

void ProcessState::ReleaseUnusedAttachments() noexcept {
  for (const auto& attachment : attachments_) attachment->ReleaseIfUnused();
  if (std::erase_if(attachments_, std::mem_fn(&Attachment::released)) == 0) return;
  for (const auto& session : sessions_) session->ForgetReleasedAttachments();
}

void ProcessState::BeforeFork() noexcept {
  ProcessState& state = Get();
  process_mutex.Lock();
  for (const auto& attachment : state.attachments_) attachment->BeforeFork();
}

void ProcessState::AfterForkInParent() noexcept {
  const int error_of_fork = errno;
  ProcessState& state = Get();
  for (const auto& attachment : state.attachments_) attachment->AfterForkInParent();
  state.ReleaseUnusedAttachments();
  process_mutex.Unlock();
  errno = error_of_fork;
}

void ProcessState::AfterForkInChild() noexcept {
  ProcessState& state = Get();
  for (const auto& attachment : state.attachments_) attachment->AfterForkInChild();
  for (const auto& session : state.sessions_) session->AfterForkInChild();
  state.ReleaseUnusedAttachments();
  process_mutex.Unlock();
}

}  // namespace shapecache::internal
