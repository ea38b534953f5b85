#include "client/lib/session.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <string>
#include <utility>

#include "client/lib/warn.h"
#include "core/os/environment.h"
#include "core/os/runtime_dir.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"

namespace shapecache::internal {
namespace {

constexpr auto kShortagePause = std::chrono::milliseconds(100);

std::string ClientName(const ClientOptions& options) {
  if (!options.name.empty()) return options.name;
  if (std::string name = Environment("SHAPECACHE_CLIENT_NAME"); !name.empty()) return name;
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return std::string(host.data()) + "/" + program_invocation_short_name;
}

std::chrono::milliseconds CheckedDeadline(std::chrono::milliseconds deadline) {
  if (deadline.count() < 0) Refuse("a deadline of ", deadline.count(), " ms is negative");
  // As good as for ever, and safe to add to a time.
  return std::min<std::chrono::milliseconds>(deadline, std::chrono::years(10));
}

size_t PrivateLimit() {
  const std::string value = Environment("SHAPECACHE_PRIVATE_LIMIT");
  try {
    if (!value.empty()) return text::ParseByteSize(value);
  } catch (const Error& error) {
    Warn(Concat("SHAPECACHE_PRIVATE_LIMIT: ", error.what(), "; using ",
                text::FormatByteSize(PrivateCache::kDefaultLimit)));
  }
  return PrivateCache::kDefaultLimit;
}

Failure OutOfHandles(const ClientLease& lease) {
  return {Fallback::kHandles,
          {ErrorCode::kExhausted, "this client has reached the daemon's cap of " +
                                      std::to_string(lease.cell_count()) +
                                      " handles: release some, or raise --max-handles"}};
}

Held Own(ThreadCache::Found found) {
  return {found.record, std::unique_ptr<Hold, HoldReleaser>(found.hold)};
}

}  // namespace

Session::Session(const ClientOptions& options)
    : deadline_(CheckedDeadline(options.deadline)),
      strict_(options.strict),
      link_(options.runtime_dir, ClientName(options)),
      private_cache_(PrivateLimit()),
      warning_due_(!DaemonDeclined()) {}

Session* Session::Open(const ClientOptions& options) {
  const auto session = std::make_shared<Session>(options);
  ProcessLock lock(ProcessMutex());
  ObserveForks(session);
  const std::optional<Failure> failure = session->link_.Connect(session->NewPatience(true), lock);
  if (failure && options.strict) {
    session->link_.Close();
    throw Error(failure->error);
  }
  session->self_ = session;
  return session.get();
}

void Session::Close() noexcept {
  const ProcessLock lock(ProcessMutex());
  closed_.store(true, std::memory_order_relaxed);
  link_.Close();
  private_cache_.Clear();
  const std::shared_ptr<Session> last_act = std::move(self_);
}

Patience Session::NewPatience(bool insist) const { return {Clock::now() + deadline_, insist}; }

Held Session::GetOrCreate(const Key& key) {
  ThreadCache& cache = ThreadCache::For(*this);
  Held answer = FindShared(cache, key);
  if (!answer) Resolve(cache, std::array{Miss{&key, &answer}});
  if (recorder_.enabled()) recorder_.Record(answer);
  return answer;
}

void Session::GetOrCreate(std::span<const Key> keys, std::span<Held> answers) {
  ThreadCache& cache = ThreadCache::For(*this);
  std::vector<Miss> misses;
  for (size_t i = 0; i < keys.size(); ++i) {
    answers[i] = FindShared(cache, keys[i]);
    if (!answers[i]) misses.push_back({&keys[i], &answers[i]});
    if (misses.size() == kMaxBatch || (i + 1 == keys.size() && !misses.empty())) {
      Resolve(cache, misses);
      misses.clear();
    }
  }
  if (!recorder_.enabled()) return;
  for (const Held& answer : answers) recorder_.Record(answer);
}

Held Session::FindShared(ThreadCache& cache, const Key& key) {
  if (!cache.ready()) {
    const ProcessLock lock(ProcessMutex());
    if (!cache.Restock(link_.current())) return {};
  }
  return Own(HitWithUpkeep(cache, key));
}

ThreadCache::Found Session::HitWithUpkeep(ThreadCache& cache, const Key& key) noexcept {
  const bool upkeep_due = cache.UpkeepDue(key);
  const ThreadCache::Found found = cache.Hit<Chains::kSearch>(key);
  if (found.hold != nullptr && upkeep_due) Maintain();
  return found;
}

void Session::Resolve(ThreadCache& cache, std::span<const Miss> misses) {
  ProcessLock lock(ProcessMutex());
  misses_ += misses.size();
  if (!strict_ && link_.backing_off()) return FallBack(misses, link_.dial_failure(), lock);
  const bool known_shortage = shortage_ && Clock::now() < shortage_ends_ &&
                              std::ranges::all_of(misses, [&](const Miss& miss) {
                                return private_cache_.Contains(*miss.key);
                              });
  const std::optional<Failure> failure =
      known_shortage ? shortage_ : AskDaemon(cache, misses, lock);
  if (!failure) return;
  if (strict_) throw Error(failure->error);
  FallBack(misses, *failure, lock);
}

std::optional<Failure> Session::AskDaemon(ThreadCache& cache, std::span<const Miss> misses,
                                          ProcessLock& lock) {
  const std::shared_ptr<Attachment> before = link_.current();
  if (before && before->connected() && !cache.Restock(before) && before->channel().Probe()) {
    return OutOfHandles(before->lease());
  }
  FrameWriter request(FrameType::kIntern);
  for (const Miss& miss : misses) PutKey(request, *miss.key);
  auto outcome = link_.Call(request, NewPatience(strict_), lock);
  if (auto* failure = std::get_if<Failure>(&outcome)) return std::move(*failure);

  const auto& reply = std::get<DaemonLink::Reply>(outcome);
  const Interning interning = TakeInterning(reply.frame.payload, misses.size());
  std::optional<Failure> failure;
  for (size_t i = 0; i < misses.size() && !failure; ++i) {
    if (interning.records[i] == Offset::kNone) continue;
    if (cache.Restock(reply.attachment)) {
      *misses[i].answer = Own(cache.Claim(interning.records[i]));
    } else {
      failure = OutOfHandles(reply.attachment->lease());
    }
  }
  reply.Acknowledge();
  if (failure || interning.shortage.empty()) return failure;
  shortage_ = {Fallback::kExhausted, {ErrorCode::kExhausted, interning.shortage}};
  shortage_ends_ = Clock::now() + kShortagePause;
  return shortage_;
}

void Session::FallBack(std::span<const Miss> misses, const Failure& failure, ProcessLock& lock) {
  const Fallback reason = failure.reason;  // `failure` may change once the lock is let go.
  if (std::exchange(warning_due_, false) && !closed()) {
    const std::string cause = failure.error.what();
    const Unlocked unlocked(lock);
    Warn(cause + "; using private copies meanwhile");
  }
  for (const Miss& miss : misses) {
    if (*miss.answer) continue;
    ++fallbacks_[static_cast<size_t>(reason)];
    link_.ReportFallback(reason);
    *miss.answer = private_cache_.GetOrCreate(*miss.key, lock);
  }
}

DaemonLink::Reply Session::Insist(FrameWriter& request, ProcessLock& lock) {
  auto outcome = link_.Call(request, NewPatience(true), lock);
  if (const auto* failure = std::get_if<Failure>(&outcome)) throw Error(failure->error);
  auto reply = std::get<DaemonLink::Reply>(std::move(outcome));
  // It names no record, but sequence numbers wrap, so the acknowledged one must keep up.
  reply.Acknowledge();
  return reply;
}

bool Session::Exists(const Key& key) {
  ThreadCache& cache = ThreadCache::For(*this);
  Held held;  // Outlives the lock, which its release may take.
  ProcessLock lock(ProcessMutex());
  // A dead daemon's arena says nothing about the pool.
  if (cache.Restock(link_.current()) && cache.attachment().channel().Probe()) {
    held = Own(cache.Peek(key));
    if (held) return true;
  }
  FrameWriter request(FrameType::kExists);
  PutKey(request, key);
  return PayloadReader(Insist(request, lock).frame.payload).Take() != 0;
}

Stats Session::PoolStats() {
  FrameWriter request(FrameType::kStats);
  ProcessLock lock(ProcessMutex());
  return TakeStats(Insist(request, lock).frame.payload);
}

LocalStats Session::OwnStats() {
  const ProcessLock lock(ProcessMutex());
  LocalStats stats{.misses = misses_,
                   .fallbacks = ToStats(fallbacks_),
                   .private_cache_bytes = private_cache_.bytes()};
  link_.Describe(stats);
  return stats;
}

void Session::PrintHandles(std::ostream& out) {
  std::vector<const Hold*> live;
  ProcessLock lock(ProcessMutex());
  for (Attachment* attachment : link_.attachments()) {
    for (const Hold& hold : attachment->lease().holds()) {
      if (hold.record.load(std::memory_order_relaxed) != Offset::kNone) live.push_back(&hold);
    }
  }
  const std::vector<RequestRecorder::Origin> origins = recorder_.OriginsOf(live);
  lock.unlock();
  recorder_.Print(live.size(), origins, out);
}

void Session::Maintain() noexcept try {
  ProcessLock lock(ProcessMutex(), std::try_to_lock);
  if (lock) link_.Maintain(lock);
} catch (const std::bad_alloc&) {
  // The hit that called this has its answer, and a later one will try again.
}

void Session::AfterForkInChild() noexcept {
  link_.AfterForkInChild();
  private_cache_.AfterForkInChild();
  misses_ = 0;
  fallbacks_ = {};
}

}  // namespace shapecache::internal
