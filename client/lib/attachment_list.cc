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
  stats.old_arena_bytes = MeasureOldPools().all;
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

AttachmentList::OldBytes AttachmentList::MeasureOldPools() const noexcept {
  // Attachments that share a pool are neighbours, and the last one's pool is not old.
  OldBytes bytes;
  for (size_t i = 0; i + 1 < all_.size(); ++i) {
    PoolMapping& pool = *all_[i]->pool();
    if (&pool == all_[i + 1]->pool().get()) continue;
    bytes.all += pool.ResidentBytes();
    bytes.copied += pool.is_copy() ? pool.ResidentBytes() : 0;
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
  const OldBytes old = MeasureOldPools();
  lease.old_arena_bytes.store(old.all, std::memory_order_relaxed);
  lease.old_arena_copy_kib.store(old.copied >> 10, std::memory_order_relaxed);
}

}  // namespace shapecache::internal
