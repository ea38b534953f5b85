#include "client/lib/session.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <string>
#include <utility>

#include "client/lib/private_copy.h"
#include "client/lib/process_state.h"
#include "client/lib/warn.h"
#include "core/os/environment.h"
#include "core/os/runtime_dir.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"
#include "core/wire/messages.h"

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

// Makes room for a pin in the current lease while the pin is looked up. Afterwards the room is in
// whichever lease holds the answer, if any does.
class PinRoom {
 public:
  PinRoom(std::shared_ptr<Attachment> current, const RecordHandle& answer) noexcept
      SC_REQUIRES(process_mutex)
      : current_(std::move(current)), answer_(answer) {
    if (current_) current_->lease().AddPin();
  }
  PinRoom(const PinRoom&) = delete;
  PinRoom& operator=(const PinRoom&) = delete;
  ~PinRoom() SC_REQUIRES(process_mutex) {
    if (current_) current_->lease().RemovePin();
    if (answer_ && answer_.hold->attachment != nullptr) answer_.hold->attachment->lease().AddPin();
  }

 private:
  const std::shared_ptr<Attachment> current_;
  const RecordHandle& answer_;
};

}  // namespace

Session::Session(const ClientOptions& options, std::function<void()> check_interrupt)
    : strict_(options.strict),
      async_misses_(!options.strict &&
                    (options.async_misses || EnvironmentSwitch("SHAPECACHE_ASYNC_MISSES"))),
      link_(options.runtime_dir, ClientName(options), CheckedDeadline(options.deadline),
            std::move(check_interrupt)),
      private_cache_(PrivateLimit()),
      warning_due_(!DaemonDeclined()) {}

Session* Session::Open(const ClientOptions& options, std::function<void()> check_interrupt) {
  const DeferCancellation defer_cancellation;
  ThreadCache::DropClosed();
  const auto session = std::make_shared<Session>(options, std::move(check_interrupt));
  try {
    const ProcessLock lock;
    ProcessState::Get().Add(session);
    Request connection{.required = true};
    session->link_.Call(connection);
    if (connection.failure && options.strict) throw Error(connection.failure->error);
    if (session->async_misses_) session->link_.PrepareAsyncSender();
  } catch (...) {
    session->Close();
    throw;
  }
  return session.get();
}

void Session::Close() noexcept {
  std::shared_ptr<Session> last_owner;  // Outlives the lock.
  const ProcessLock lock;
  closed_.store(true, std::memory_order_relaxed);
  link_.Close();
  private_cache_.Clear();
  last_owner = ProcessState::Get().Remove(*this);
}

RecordHandle Session::GetOrCreate(const Key& key) {
  ThreadCache& cache = ThreadCache::For(*this);
  RecordHandle answer = FindUnlocked(cache, key);
  if (!answer) {
    const ProcessLock lock;
    answer = FindLocked(cache, key);
    if (!answer) answer = MissWithoutWaiting(cache, key, IfQueueIsFull::kDropKey);
    if (!answer) Resolve(cache, std::array{Miss{&key, &answer}});
  }
  if (recorder_.enabled()) recorder_.Record(answer);
  return answer;
}

void Session::GetOrCreate(std::span<const Key> keys, std::span<RecordHandle> answers) {
  ThreadCache& cache = ThreadCache::For(*this);
  std::vector<Miss> misses;
  for (size_t i = 0; i < keys.size(); ++i) {
    answers[i] = FindUnlocked(cache, keys[i]);
    if (!answers[i] && (!cache.ready() || async_misses_)) {
      const ProcessLock lock;
      answers[i] = FindLocked(cache, keys[i]);
      if (!answers[i]) answers[i] = MissWithoutWaiting(cache, keys[i], IfQueueIsFull::kWait);
    }
    if (!answers[i]) misses.push_back({&keys[i], &answers[i]});
    if (misses.size() == kMaxBatch || (i + 1 == keys.size() && !misses.empty())) {
      const ProcessLock lock;
      Resolve(cache, misses);
      misses.clear();
    }
  }
  if (!recorder_.enabled()) return;
  for (const RecordHandle& answer : answers) recorder_.Record(answer);
}

RecordHandle Session::GetOrCreatePin(const Key& key) {
  ThreadCache& cache = ThreadCache::For(*this);
  RecordHandle answer;
  {
    const ProcessLock lock;
    const std::array miss{Miss{&key, &answer}};
    const std::shared_ptr<Attachment> attachment = link_.attachments().current();
    if (attachment && !attachment->lease().has_room_for_pin() && attachment->channel().Probe()) {
      ++misses_;
      FallBack(miss, OutOfPins(attachment->lease()));
    } else {
      const PinRoom room(attachment, answer);
      answer = FindLocked(cache, key);
      if (!answer) Resolve(cache, miss);
    }
  }
  if (recorder_.enabled()) recorder_.Record(answer);
  return answer;
}

RecordHandle Session::FindUnlocked(ThreadCache& cache, const Key& key) noexcept {
  if (!cache.ready()) return {};
  const ThreadCache::Found found = cache.Hit<Chains::kSearch>(key);
  if (found.hold != nullptr && cache.CountHit(key)) RunMaintenance();
  return found.ToHandle();
}

RecordHandle Session::FindLocked(ThreadCache& cache, const Key& key) noexcept {
  if (!cache.Restock(link_.attachments().current())) return {};
  const ThreadCache::Found found = cache.Hit<Chains::kSearch>(key);
  if (found.hold != nullptr && cache.CountHit(key)) link_.Maintain();
  return found.ToHandle();
}

void Session::RunMaintenance() noexcept {
  if (!process_mutex.TryLock()) return;
  const DeferCancellation defer_cancellation;
  link_.Maintain();
  process_mutex.Unlock();
}

RecordHandle Session::MissWithoutWaiting(ThreadCache& cache, const Key& key,
                                         IfQueueIsFull if_full) {
  // A thread that is out of holds, or a pool that is out of room, would never give a hit. A miss
  // that waits finds that out, and reports it.
  if (!async_misses_ || !cache.ready() || !MayQueue(key)) return {};
  AsyncSender* sender = link_.PrepareAsyncSender();
  if (sender == nullptr || sender->refused()) return {};
  if (if_full == IfQueueIsFull::kWait && !sender->HasRoomFor(key)) return {};
  ++misses_;
  RecordHandle answer;
  if (const std::optional<Failure> failure = link_.SendAsync(*sender, key)) {
    FallBack(std::array{Miss{&key, &answer}}, *failure);
    return answer;
  }
  ++async_copies_;
  return MakePrivateCopy(key);
}

void Session::Resolve(ThreadCache& cache, std::span<const Miss> misses) {
  misses_ += misses.size();
  if (const Failure* failure = strict_ ? nullptr : link_.KnownFailure()) {
    return FallBack(misses, *failure);
  }
  const auto has_copy = [this](const Miss& miss) SC_REQUIRES(process_mutex) {
    return private_cache_.Contains(*miss.key);
  };
  if (shortage_ && Clock::now() < shortage_ends_ && std::ranges::all_of(misses, has_copy)) {
    return FallBack(misses, *shortage_);
  }
  if (const std::optional<Failure> failure = AskDaemon(cache, misses)) FallBack(misses, *failure);
}

std::optional<Failure> Session::AskDaemon(ThreadCache& cache, std::span<const Miss> misses) {
  if (link_.attachments().connected()) {
    const std::shared_ptr<Attachment> attachment = link_.attachments().current();
    if (!cache.Restock(attachment) && attachment->channel().Probe()) {
      return OutOfHandles(attachment->lease());
    }
    cache.ReturnSpares(misses.size());
  }
  Request request{.misses = misses, .required = strict_};
  link_.Call(request);
  if (request.failure && request.failure->reason == Fallback::kExhausted) {
    shortage_ = request.failure;
    shortage_ends_ = Clock::now() + kShortagePause;
  }
  if (!request.failure && link_.attachments().connected()) {
    AsyncSender* sender = link_.attachments().current()->async_sender();
    if (sender != nullptr) sender->ForgetRefusals();
  }
  return std::move(request.failure);
}

void Session::FallBack(std::span<const Miss> misses, const Failure& failure) {
  if (strict_) throw Error(failure.error);
  const Fallback reason = failure.reason;  // `failure` may change once this unlocks.
  if (std::exchange(warning_due_, false) && !closed()) {
    const std::string cause = failure.error.what();
    const MutexUnlock unlock(process_mutex);
    Warn(cause + "; using private copies meanwhile");
  }
  for (const Miss& miss : misses) {
    if (*miss.answer) continue;
    ++fallbacks_[static_cast<size_t>(reason)];
    link_.attachments().ReportFallback(reason);
    *miss.answer = private_cache_.GetOrCreate(*miss.key);
  }
}

std::vector<int64_t> Session::Ask(FrameWriter& question) {
  Request request{.question = &question, .required = true};
  link_.Call(request);
  if (request.failure) throw Error(request.failure->error);
  return std::move(request.reply);
}

bool Session::Exists(const Key& key) {
  if (PeekAtLivePool(key).has_entry) return true;
  FrameWriter question(FrameType::kExists);
  PutKey(question, key);
  const ProcessLock lock;
  return PayloadReader(Ask(question)).Take() != 0;
}

uint64_t Session::PoolBytesIfMissing(const Key& key) {
  const Peek peek = PeekAtLivePool(key);
  return peek.has_entry ? 0 : peek.pool_bytes;
}

Session::Peek Session::PeekAtLivePool(const Key& key) {
  ThreadCache& cache = ThreadCache::For(*this);
  RecordHandle found;  // Outlives the lock, which its release may take.
  const ProcessLock lock;
  const std::shared_ptr<Attachment> attachment = link_.attachments().current();
  if (!attachment || !attachment->channel().Probe()) return {};
  if (cache.Restock(attachment)) found = cache.Peek(key).ToHandle();
  return {.has_entry = static_cast<bool>(found),
          .pool_bytes = attachment->channel().overdue() ? 0 : attachment->pool()->arena_size()};
}

Stats Session::PoolStats() {
  FrameWriter question(FrameType::kStats);
  const ProcessLock lock;
  return TakeStats(Ask(question));
}

LocalStats Session::OwnStats() {
  const ProcessLock lock;
  LocalStats stats{.misses = misses_,
                   .fallbacks = ToStats(fallbacks_),
                   .private_cache_bytes = private_cache_.bytes(),
                   .async_copies = async_copies_};
  link_.attachments().Describe(stats);
  return stats;
}

void Session::PrintHandles(std::ostream& out) {
  const DeferCancellation defer_cancellation;
  std::vector<const Hold*> live;
  std::vector<RequestRecorder::Origin> origins;
  {
    const ProcessLock lock;
    for (const std::shared_ptr<Attachment>& attachment : link_.attachments().all()) {
      for (const Hold& hold : attachment->lease().holds()) {
        if (hold.record.load(std::memory_order_relaxed) != Offset::kNone) live.push_back(&hold);
      }
    }
    origins = recorder_.OriginsOf(live);
  }
  recorder_.Print(live.size(), origins, out);
}

void Session::AfterForkInChild() noexcept {
  link_.AfterForkInChild();
  private_cache_.AfterForkInChild();
  misses_ = 0;
  async_copies_ = 0;
  fallbacks_ = {};
}

}  // namespace shapecache::internal
