// A hit and its release: the code that the library is measured by. Each is one call, with no lock,
// no allocation and no system call, and leaves all else to functions that are not inlined.
#include <array>
#include <bit>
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
ThreadCache::Found Hit(const Session* session, const Key& key) noexcept {
  ThreadCache* cache = ThreadCache::Recent();
  if (Rarely(cache == nullptr) || !cache->Serves(session) || Rarely(cache->UpkeepDue(key)) ||
      Rarely(!IsHashable(key.words.size()))) {
    return {};
  }
  return cache->Hit<Chains::kSkip>(key);
}

ThreadCache::Found HitTad(const Session* session, Words words, Int64s dims,
                          bool keep_dims) noexcept {
  const std::optional<Key> key = TryTadKey(words, dims, keep_dims);
  return key ? Hit(session, *key) : ThreadCache::Found();
}

TadRef ToTad(ThreadCache::Found found) noexcept {
  return Handles::Tad(found.record->tad_shape().words(), *found.record, found.hold);
}

[[gnu::noinline]] TadRef MissTad(Session* session, RawWords shape, Int64s dims, bool keep_dims) {
  return Handles::Tad(session->GetOrCreate(TadKey(shape, dims, keep_dims)));
}

[[gnu::noinline]] HeldWords MissShape(Session* session, RawWords shape) {
  Held held = session->GetOrCreate(ShapeKey(shape));
  return {held.record->words().data(), held.hold.release()};
}

// With a fixed word count, the loops over the words become straight-line code.
template <size_t kWordCount>
[[gnu::flatten]] HeldWords InternShape(Session* session, RawWords shape) {
  const Words words =
      kWordCount == std::dynamic_extent ? shape.words() : shape.words().first(kWordCount);
  const auto [record, hold] = Hit(session, {.words = words});
  if (hold == nullptr) return MissShape(session, RawWords(words));
  return {record->words().data(), hold};
}

// Returns whether other handles still share the hold.
bool DropShare(Hold& hold) noexcept {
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
  if (Rarely(hold.copies.load(std::memory_order_acquire) != 0) && DropShare(hold)) return;
  ThreadCache* cache = ThreadCache::Recent();
  if (Rarely(cache == nullptr) || !cache->TryKeep(hold)) return ReleaseWithoutCache(hold);
  // There is no fence here, so a retirement at this very moment can go unnoticed on both sides. The
  // attachment is then tended when this thread next uses the library, or ends.
  if (Rarely(cache->attachment().reader().retired())) TendRetired(cache->attachment());
}

}  // namespace

void HoldReleaser::operator()(Hold* hold) const noexcept { Release(*hold); }

[[gnu::flatten]] ShapeRef TryHit(const Client& client, RawWords shape) noexcept {
  const auto [record, hold] = Hit(Handles::SessionOf(client), {.words = shape.words()});
  return hold != nullptr ? Handles::Shape(record->words(), hold) : ShapeRef();
}

[[gnu::flatten]] TadRef TryHitTad(const Client& client, RawWords shape, Int64s dims,
                                  bool keep_dims) noexcept {
  const ThreadCache::Found found =
      HitTad(Handles::SessionOf(client), shape.words(), dims, keep_dims);
  return found.hold != nullptr ? ToTad(found) : TadRef();
}

}  // namespace internal

internal::HeldWords Client::Intern(internal::Session* session, RawWords shape) {
  using internal::InternShape;
  static constexpr std::array kUnrolled = {InternShape<6>, InternShape<8>, InternShape<10>,
                                           InternShape<12>, InternShape<14>};
  // An odd count rotates out of range, and one below 6 wraps out of it.
  const size_t index = std::rotr(shape.words().size() - 6, 1);
  if (internal::Rarely(index >= kUnrolled.size())) {
    return InternShape<std::dynamic_extent>(session, shape);
  }
  return kUnrolled[index](session, shape);
}

[[gnu::flatten]] TadRef Client::GetOrCreateTad(RawWords shape, Int64s dims, bool keep_dims) const {
  const internal::ThreadCache::Found found =
      internal::HitTad(session_, shape.words(), dims, keep_dims);
  return found.hold != nullptr ? internal::ToTad(found)
                               : internal::MissTad(session_, shape, dims, keep_dims);
}

void ShapeRef::Release(internal::Hold* hold) noexcept { internal::Release(*hold); }

}  // namespace shapecache
