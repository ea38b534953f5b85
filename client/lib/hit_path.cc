// A hit and its release: the code that the library is measured by. Each is one call, with no lock,
// no allocation and no system call, and leaves all else to functions that are not inlined.
#include <optional>

#include "client/lib/handle_factory.h"
#include "client/lib/lookup.h"
#include "client/lib/private_copy.h"
#include "client/lib/session.h"
#include "client/lib/thread_cache.h"

namespace shapecache {
namespace internal {
namespace {

// The key is not validated: only valid keys are in the pool, so one that is found is valid.
[[gnu::always_inline]] inline ThreadCache::Found Hit(Session* session, const Key& key) noexcept {
  ThreadCache* cache = ThreadCache::Recent();
  if (cache == nullptr || !cache->Serves(session) || !IsHashable(key.words.size())) [[unlikely]] {
    return {};
  }
  const ThreadCache::Found found = cache->Find(key);
  if (found.hold != nullptr && cache->CountHit(key, *found.hold)) [[unlikely]] {
    session->Maintain();
  }
  return found;
}

[[gnu::always_inline]] inline ThreadCache::Found HitTad(Session* session, Words words, Int64s dims,
                                                        bool keep_dims) noexcept {
  const std::optional<Key> key = TryTadKey(words, dims, keep_dims);
  return key ? Hit(session, *key) : ThreadCache::Found();
}

ShapeRef ToShape(ThreadCache::Found found) noexcept {
  return Handles::Shape(found.record->words(), found.hold);
}

TadRef ToTad(ThreadCache::Found found) noexcept {
  return Handles::Tad(found.record->tad_shape().words(), *found.record, found.hold);
}

[[gnu::noinline]] ShapeRef MissShape(Session& session, RawWords shape) {
  return Handles::Shape(session.GetOrCreate(ShapeKey(shape)));
}

[[gnu::noinline]] TadRef MissTad(Session& session, RawWords shape, Int64s dims, bool keep_dims) {
  return Handles::Tad(session.GetOrCreate(TadKey(shape, dims, keep_dims)));
}

// Returns whether other handles still share the hold.
[[gnu::noinline]] bool DropShare(Hold& hold) noexcept {
  // As for shared_ptr: every other handle's reads come before the last one's release.
  if (hold.copies.fetch_sub(1, std::memory_order_acq_rel) != 0) return true;
  hold.copies.store(0, std::memory_order_relaxed);
  return false;
}

[[gnu::noinline]] void ReleaseWithoutCache(Hold& hold) noexcept {
  if (hold.attachment == nullptr) return FreePrivateCopy(hold);
  // The hold keeps its attachment alive until it is cleared, and the lock from then on.
  const ProcessLock lock(ProcessMutex());
  hold.Clear();
  hold.attachment->lease().Return(hold);
  hold.attachment->Tend();
}

[[gnu::noinline]] void TendRetired(Attachment& attachment) noexcept {
  const ProcessLock lock(ProcessMutex());
  attachment.Tend();
}

[[gnu::always_inline]] inline void Release(Hold& hold) noexcept {
  // With no copies, this is the only handle, and nobody else can make one.
  if (hold.copies.load(std::memory_order_acquire) != 0 && DropShare(hold)) [[unlikely]] {
    return;
  }
  ThreadCache* cache = ThreadCache::Recent();
  if (cache == nullptr || !cache->TryKeep(hold)) [[unlikely]] {
    return ReleaseWithoutCache(hold);
  }
  // There is no fence here, so a retirement at this very moment can go unnoticed on both sides. The
  // attachment is then tended when this thread next uses the library, or ends.
  if (cache->attachment().reader().retired()) [[unlikely]] {
    TendRetired(cache->attachment());
  }
}

}  // namespace

void HoldReleaser::operator()(Hold* hold) const noexcept { Release(*hold); }

ShapeRef TryHit(const Client& client, RawWords shape) noexcept {
  const auto found = Hit(Handles::SessionOf(client), {.words = shape.words()});
  return found.hold != nullptr ? ToShape(found) : ShapeRef();
}

TadRef TryHitTad(const Client& client, RawWords shape, Int64s dims, bool keep_dims) noexcept {
  const auto found = HitTad(Handles::SessionOf(client), shape.words(), dims, keep_dims);
  return found.hold != nullptr ? ToTad(found) : TadRef();
}

}  // namespace internal

ShapeRef Client::GetOrCreate(RawWords shape) const {
  const auto found = internal::Hit(session_, {.words = shape.words()});
  if (found.hold != nullptr) [[likely]] {
    return internal::ToShape(found);
  }
  return internal::MissShape(*session_, shape);
}

TadRef Client::GetOrCreateTad(RawWords shape, Int64s dims, bool keep_dims) const {
  const auto found = internal::HitTad(session_, shape.words(), dims, keep_dims);
  if (found.hold != nullptr) [[likely]] {
    return internal::ToTad(found);
  }
  return internal::MissTad(*session_, shape, dims, keep_dims);
}

void ShapeRef::Release(internal::Hold* hold) noexcept { internal::Release(*hold); }

}  // namespace shapecache
