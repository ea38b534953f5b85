// A hit and its release: the code that the library is measured by. Each is one call, with no lock,
// no allocation and no system call, and leaves all else to functions that are not inlined.
#include "client/lib/hit_path.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "client/lib/handle_factory.h"
#include "client/lib/private_copy.h"
#include "client/lib/process_state.h"
#include "client/lib/session.h"
#include "client/lib/thread_cache.h"

namespace shapecache {
namespace internal {
namespace {

// The key is not validated: only valid keys are in the pool, so one that is found is valid.
bool MayHit(const ThreadCache* cache, const Session* session, const Key& key) noexcept {
  return !Rarely(cache == nullptr) && cache->CanUseFastPath(session) &&
         !Rarely(!IsHashable(key.words.size()));
}

template <Chains chains>
ThreadCache::Found Hit(Session* session, const Key& key) noexcept {
  ThreadCache* cache = ThreadCache::Recent();
  if (!MayHit(cache, session, key)) return {};
  const ThreadCache::Found found = cache->Hit<chains>(key);
  if (!Rarely(found.hold == nullptr) && Rarely(cache->CountHit(key))) session->RunMaintenance();
  return found;
}

[[gnu::noinline]] ShapeRefParts AfterMaintenance(Session* session, ShapeRefParts answer) noexcept {
  session->RunMaintenance();
  return answer;
}

TadRef ToTad(ThreadCache::Found found) noexcept {
  return HandleFactory::Tad(found.record->tad_shape().words(), *found.record, found.hold);
}

[[gnu::noinline]] ShapeRefParts MissShape(Session* session, RawWords shape) {
  RecordHandle held = session->GetOrCreate(ShapeKey(shape));
  return {held.record->words().data(), held.hold.release()};
}

[[gnu::noinline]] TadRef MissTad(Session* session, RawWords shape, Int64s dims, bool keep_dims) {
  return HandleFactory::Tad(session->GetOrCreate(TadKey(shape, dims, keep_dims)));
}

// With a fixed word count, the loops over the words become straight-line code. So each of ranks 0
// to 5 has functions of its own, in a table that this indexes; all other counts share its last.
constexpr size_t kOwnRanks = 6;
constexpr size_t kAnyCount = 0;

size_t VariantFor(size_t word_count) noexcept {
  // An odd count rotates out of range, and one below 4 wraps out of it.
  return std::min(std::rotr(word_count - 4, 1), kOwnRanks);
}

template <size_t kWordCount>
Words WordsOf(RawWords shape) noexcept {
  return kWordCount == kAnyCount ? shape.words() : shape.words().first(kWordCount);
}

// It spells Hit out, so that its only calls are tail calls. That saves about 2%.
template <size_t kWordCount>
[[gnu::flatten]] ShapeRefParts InternShape(Session* session, RawWords shape) {
  const Key key{.words = WordsOf<kWordCount>(shape)};
  ThreadCache* cache = ThreadCache::Recent();
  if (!MayHit(cache, session, key)) return MissShape(session, RawWords(key.words));
  const auto [record, hold] = cache->Hit<Chains::kSkip>(key);
  if (Rarely(hold == nullptr)) return MissShape(session, RawWords(key.words));
  const ShapeRefParts answer{record->words().data(), hold};
  return Rarely(cache->CountHit(key)) ? AfterMaintenance(session, answer) : answer;
}

template <size_t kWordCount>
[[gnu::flatten]] TadRef InternTad(Session* session, RawWords shape, Int64s dims, bool keep_dims) {
  const Words words = WordsOf<kWordCount>(shape);
  // Most packs are along one axis, for which the loop folds away.
  const std::optional<Key> key = Rarely(dims.size() != 1)
                                     ? TryTadKey(words, dims, keep_dims)
                                     : TryTadKey(words, dims.first(1), keep_dims);
  const ThreadCache::Found found =
      Rarely(!key) ? ThreadCache::Found() : Hit<Chains::kSkip>(session, *key);
  return Rarely(found.hold == nullptr) ? MissTad(session, RawWords(words), dims, keep_dims)
                                       : ToTad(found);
}

constexpr std::array kInternShape = {InternShape<4>,        InternShape<6>,  InternShape<8>,
                                     InternShape<10>,       InternShape<12>, InternShape<14>,
                                     InternShape<kAnyCount>};
constexpr std::array kInternTad = {InternTad<4>,  InternTad<6>,  InternTad<8>,        InternTad<10>,
                                   InternTad<12>, InternTad<14>, InternTad<kAnyCount>};
static_assert(kInternShape.size() == kOwnRanks + 1 && kInternTad.size() == kOwnRanks + 1);

// Returns whether other handles still share the hold.
bool DropShare(Hold& hold) noexcept {
  // As for shared_ptr: every other handle's reads come before the last one's release.
  if (hold.copies.fetch_sub(1, std::memory_order_acq_rel) != 0) return true;
  hold.copies.store(0, std::memory_order_relaxed);
  return false;
}

// Follows the release of a hold.
void WindDown(const Attachment& retired) noexcept SC_REQUIRES(process_mutex) {
  retired.pool()->NoteRelease();
  ProcessState::Get().ReleaseUnusedAttachments();
}

[[gnu::noinline]] void ReleaseWithoutCache(Hold& hold) noexcept {
  if (hold.attachment == nullptr) return FreePrivateCopy(hold);
  if (ProcessState::Get().DeferReleaseIfForking(hold)) return;
  // The hold keeps its attachment alive until it is cleared, and the lock from then on.
  const ProcessLock lock;
  hold.Clear();
  hold.attachment->lease().Return(hold);
  if (hold.attachment->reader().retired()) WindDown(*hold.attachment);
}

[[gnu::noinline]] void LockAndWindDown(const Attachment& retired) noexcept {
  const ProcessLock lock;
  WindDown(retired);
}

[[gnu::always_inline]] inline void Release(Hold& hold) noexcept {
  // With no copies, this is the only handle, and nobody else can make one.
  if (Rarely(hold.copies.load(std::memory_order_acquire) != 0) && DropShare(hold)) return;
  ThreadCache* cache = ThreadCache::Recent();
  if (Rarely(cache == nullptr) || !cache->TryKeep(hold)) return ReleaseWithoutCache(hold);
  // There is no fence here, so a retirement at this very moment can go unnoticed on both sides. The
  // attachment is then released when this thread next uses the library, or ends.
  if (Rarely(cache->attachment().reader().retired())) LockAndWindDown(cache->attachment());
}

}  // namespace

bool IsHitPathFunction(const void* address) noexcept {
  const auto is_there = [&](auto* function) {
    return reinterpret_cast<const void*>(function) == address;
  };
  return std::ranges::any_of(kInternShape, is_there) || std::ranges::any_of(kInternTad, is_there);
}

void HoldReleaser::operator()(Hold* hold) const noexcept { Release(*hold); }

}  // namespace internal

internal::ShapeRefParts Client::Intern(internal::Session* session, RawWords shape) {
  return internal::kInternShape[internal::VariantFor(shape.words().size())](session, shape);
}

TadRef Client::GetOrCreateTad(RawWords shape, Int64s dims, bool keep_dims) const {
  const auto intern = internal::kInternTad[internal::VariantFor(shape.words().size())];
  return intern(session_, shape, dims, keep_dims);
}

ShapeRef Client::TryGet(RawWords shape) const noexcept {
  const auto [record, hold] =
      internal::Hit<internal::Chains::kSearch>(session_, {.words = shape.words()});
  return hold != nullptr ? ShapeRef(record->words(), hold) : ShapeRef();
}

TadRef Client::TryGetTad(RawWords shape, Int64s dims, bool keep_dims) const noexcept {
  const std::optional<internal::Key> key = internal::TryTadKey(shape.words(), dims, keep_dims);
  if (!key) return {};
  const internal::ThreadCache::Found found =
      internal::Hit<internal::Chains::kSearch>(session_, *key);
  return found.hold != nullptr ? internal::ToTad(found) : TadRef();
}

void ShapeRef::Release(internal::Hold* hold) noexcept { internal::Release(*hold); }

}  // namespace shapecache
