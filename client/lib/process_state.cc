#include "client/lib/process_state.h"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <functional>
#include <new>
#include <utility>

#include "client/lib/attachment.h"
#include "client/lib/old_pools.h"
#include "client/lib/session.h"
#include "client/lib/thread_cache.h"

namespace shapecache::internal {
namespace {

constexpr std::chrono::seconds kLongestWaitInFork{1};

// Made at load time. A first use can race with a fork, during which pthread_atfork waits, and the
// child would then wait for ever for the initialisation to end. The priority puts this before the
// initialisers of a program that links the static library, so that the fork handlers which those
// register run outside ours, and may use the library.
[[gnu::constructor(101)]] void MakeStateAtLoad() { ProcessState::Get(); }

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
  for (const auto& attachment : attachments_) attachment->WindDownIfRetired();
  const size_t released = std::erase_if(attachments_, std::mem_fn(&Attachment::released));
  if (!ShrinkOldPools(attachments_) && released == 0) return;
  for (const auto& session : sessions_) session->ForgetReleasedAttachments();
}

void ProcessState::ForgetClosedLifelines() noexcept {
  for (const auto& attachment : attachments_) attachment->pool()->ForgetLifelineIfClosed();
}

bool ProcessState::DeferReleaseIfForking(Hold& hold) noexcept {
  if (forking_thread_.load(std::memory_order_relaxed) != pthread_self()) return false;
  process_mutex.AssumeLocked();
  hold.next_free = std::exchange(fork_->released, &hold);
  return true;
}

void ProcessState::BeforeFork() noexcept {
  ProcessState& state = Get();
  process_mutex.Lock();
  state.fork_.emplace(ThreadCache::ExchangeAll(nullptr));
  state.forking_thread_.store(pthread_self(), std::memory_order_relaxed);
  const Clock::time_point until = Clock::now() + kLongestWaitInFork;
  for (const auto& attachment : state.attachments_) attachment->BeforeFork(until);
}

void ProcessState::AfterForkInParent() noexcept {
  const int error_of_fork = errno;
  ProcessState& state = Get();
  for (const auto& attachment : state.attachments_) attachment->AfterForkInParent();
  state.EndFork();
  errno = error_of_fork;
}

void ProcessState::AfterForkInChild() noexcept {
  ProcessState& state = Get();
  for (const auto& attachment : state.attachments_) attachment->AfterForkInChild();
  for (const auto& session : state.sessions_) session->AfterForkInChild();
  state.EndFork();
}

void ProcessState::EndFork() noexcept {
  forking_thread_.store({}, std::memory_order_relaxed);
  ThreadCache::ExchangeAll(fork_->thread_caches);
  while (Hold* hold = fork_->released) {
    fork_->released = hold->next_free;
    hold->Clear();
    hold->attachment->lease().Return(*hold);
    hold->attachment->pool()->NoteRelease();
  }
  ReleaseUnusedAttachments();
  fork_.reset();
  process_mutex.Unlock();
}

}  // namespace shapecache::internal
