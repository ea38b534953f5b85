#include "client/lib/attachment.h"

#include <chrono>
#include <exception>
#include <utility>

namespace shapecache::internal {

Attachment::Attachment(Parts parts, std::string client_name)
    : pool_(std::move(parts.pool)),
      reader_(pool_->arena()),
      uses_(pool_->uses()),
      terms_(parts.welcome.terms),
      client_name_(std::move(client_name)),
      lease_(parts.lease_file.get(), parts.welcome, *this),
      channel_(std::move(parts.channel)),
      fork_handoff_(std::move(parts.fork_socket), *pool_, reader_, lease_) {
  pool_->AddUser(std::move(parts.lifeline));
}

Attachment::State Attachment::state() const noexcept {
  if (reader_.retired()) return released_ ? State::kReleased : State::kRetired;
  return channel_.lost() ? State::kDisconnected : State::kConnected;
}

uint64_t Attachment::fill_progress() const noexcept {
  if (!terms_.Has(Feature::kFillProgress)) return 0;
  return pool_->arena().header().fill_progress.load(std::memory_order_relaxed);
}

void Attachment::OpenMissQueue() try {
  next_miss_queue_request_ = Clock::now() + std::chrono::milliseconds(250);
  for (const UniqueFd& file : channel_.TakeDescriptors()) {
    async_sender_ = std::make_unique<AsyncSender>(file.get());
  }
} catch (const std::exception&) {
  // This process has no room to map it.
}

void Attachment::WindDownIfRetired() noexcept {
  if (state() != State::kRetired) return;
  if (!lease_.ended() && pool_->IsFrozen()) {
    fork_handoff_.CloseForkSocket();
    async_sender_ = nullptr;
    channel_.Close();
  }
  if (!lease_.Drained()) return channel_.StopSending();
  released_ = true;
  pool_->RemoveUser();
  EndLease();
}

void Attachment::EndLease() noexcept {
  // The lease ends first, so that the daemon finds it ended when it sees the hang-up.
  lease_.End();
  async_sender_ = nullptr;
  fork_handoff_.Close();
  channel_.Close();
}

void Attachment::AfterForkInChild() noexcept {
  if (lease_.ended()) return lease_.ForgetHitsOfEndedLease();
  channel_ = fork_handoff_.AfterForkInChild(client_name_);
  async_sender_ = nullptr;  // That queue is the parent's.
  next_miss_queue_request_ = {};
}

}  // namespace shapecache::internal
