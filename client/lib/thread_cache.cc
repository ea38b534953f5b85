#include "client/lib/thread_cache.h"

#include <pthread.h>

#include <algorithm>
#include <new>
#include <utility>

#include "client/lib/process_state.h"
#include "client/lib/session.h"

namespace shapecache::internal {
namespace {

// Spares count against the daemon's cap on handles, so a thread keeps only a small share of it.
uint32_t MaxSpares(const ClientLease& lease) {
  return std::clamp<uint32_t>(lease.max_handles() / 256, 1, 64);
}

}  // namespace

ThreadCache* ThreadCache::Unlink(const Session* wanted) noexcept {
  ThreadCache* found = nullptr;
  for (ThreadCache** link = &recent_; *link != nullptr;) {
    ThreadCache* cache = *link;
    if (cache->session_.get() != wanted && !cache->session_->closed()) {
      link = &cache->next_;
      continue;
    }
    *link = cache->next_;
    if (cache->session_.get() == wanted) {
      found = cache;
    } else {
      delete cache;
    }
  }
  return found;
}

ThreadCache& ThreadCache::For(Session& session) {
  ThreadCache* found = Unlink(&session);
  if (found == nullptr) {
    // The lock keeps out a fork, whose child would wait for ever for the key's initialisation.
    const ProcessLock lock;
    // A pthread key's destructor runs after those of thread_local objects, which may own handles.
    static const pthread_key_t key = [] {
      pthread_key_t fresh{};
      if (pthread_key_create(&fresh, DestroyAll) != 0) throw std::bad_alloc();
      return fresh;
    }();
    pthread_setspecific(key, &recent_);
    found = new ThreadCache(session);
  }
  found->next_ = std::exchange(recent_, found);
  return *found;
}

void ThreadCache::DestroyAll(void* /*ignored*/) noexcept {
  while (recent_ != nullptr) delete std::exchange(recent_, recent_->next_);
}

ThreadCache::ThreadCache(Session& session)
    : fast_path_session_(session.records_requests() ? nullptr : &session),
      session_(session.shared_from_this()) {}

ThreadCache::~ThreadCache() {
  const ProcessLock lock;
  Restock(nullptr);
}

bool ThreadCache::Restock(const std::shared_ptr<Attachment>& attachment) noexcept {
  if (attachment_ && attachment_ != attachment) {
    ReturnSpares(SIZE_MAX);
    attachment_->lease().Return(*counters_);
    room_ = 0;
    // A lookup of ours may have been in a cell when the attachment was retired.
    if (attachment_->reader().retired()) ProcessState::Get().ReleaseUnusedAttachments();
    attachment_ = nullptr;
  }
  if (!attachment) return false;

  ClientLease& lease = attachment->lease();
  if (!attachment_) {
    attachment_ = attachment;
    counters_ = &lease.TakeCounters();
    room_ = MaxSpares(lease);
  }
  if (spare_ != nullptr) return true;
  // Half the room, so that neither the next hold nor the next release needs the lock.
  for (uint32_t wanted = (room_ + 1) / 2; wanted > 0; --wanted) {
    if (Hold* hold = lease.TakeHold()) Keep(*hold);
  }
  return spare_ != nullptr;
}

void ThreadCache::ReturnSpares(size_t count) noexcept {
  for (; count > 0 && spare_ != nullptr; --count, ++room_) {
    attachment_->lease().Return(*std::exchange(spare_, spare_->next_free));
  }
}

}  // namespace shapecache::internal
