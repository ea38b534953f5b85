#include "client/lib/attachment_list.h"

#include <utility>

#include "client/lib/process_state.h"

namespace shapecache::internal {

std::shared_ptr<Attachment> AttachmentList::current() const noexcept {
  return all_.empty() || all_.back()->reader().retired() ? nullptr : all_.back();
}

void AttachmentList::Add(std::shared_ptr<Attachment> fresh) {
  all_.reserve(all_.size() + 1);
  ProcessState::Get().Add(fresh);
  if (!all_.empty()) all_.back()->Retire();
  all_.push_back(std::move(fresh));
  ++added_;
  ProcessState::Get().ReleaseUnusedAttachments();
  Report();
}

void AttachmentList::RetireAll() noexcept {
  if (!all_.empty()) all_.back()->Retire();
  all_.clear();
  ProcessState::Get().ReleaseUnusedAttachments();
}

void AttachmentList::ForgetReleased() noexcept {
  std::erase_if(all_,
                [this](const std::shared_ptr<Attachment>& attachment) SC_REQUIRES(process_mutex) {
                  if (attachment->released()) hits_of_released_ += attachment->lease().hits();
                  return attachment->released();
                });
  Report();
}

void AttachmentList::ReportFallback(Fallback reason) noexcept {
  ++unreported_[static_cast<size_t>(reason)];
  Report();
}

void AttachmentList::Describe(LocalStats& stats) {
  ProcessState::Get().ReleaseUnusedAttachments();
  stats.attached = connected() && all_.back()->channel().Probe();
  stats.attachments = added_;
  stats.old_arena_bytes = OldArenaBytes();
  stats.hits = hits_of_released_;
  for (const std::shared_ptr<Attachment>& attachment : all_) {
    stats.hits += attachment->lease().hits();
    stats.handles += attachment->lease().handles();
  }
}

void AttachmentList::AfterForkInChild() noexcept {
  hits_of_released_ = 0;
  unreported_ = {};
  Report();
}

uint64_t AttachmentList::OldArenaBytes() const noexcept {
  // Attachments that share a pool are neighbours, and the last one's pool is not old.
  uint64_t bytes = 0;
  for (size_t i = 0; i + 1 < all_.size(); ++i) {
    if (all_[i]->pool() != all_[i + 1]->pool()) bytes += all_[i]->pool()->arena_size();
  }
  return bytes;
}

void AttachmentList::Report() noexcept {
  if (!connected()) return;
  LeaseLayout& lease = all_.back()->lease().layout();
  for (size_t reason = 0; reason < kFallbackCount; ++reason) {
    lease.fallbacks[reason].fetch_add(std::exchange(unreported_[reason], 0),
                                      std::memory_order_relaxed);
  }
  lease.old_arena_bytes.store(OldArenaBytes(), std::memory_order_relaxed);
}

}  // namespace shapecache::internal
