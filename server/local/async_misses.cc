#include "server/local/async_misses.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "core/wire/messages.h"

namespace shapecache::server {
namespace {

using internal::Clock;

// Misses come in runs. While the daemon lingers, the next one costs the worker no system call.
constexpr std::chrono::milliseconds kLinger{1};
constexpr size_t kKeysPerTurn = 256;
// No cap on clients counts a closed queue, so this bounds their memory and their work.
constexpr int kMaxClosedQueues = 16;

// Returns why some keys were not added, if any were not.
asio::awaitable<std::optional<ErrorCode>> AddKeys(const LivePool& pool, internal::Lease* lease,
                                                  internal::Words words) {
  try {
    std::vector<internal::Key> keys = internal::TakeKeys(words);
    std::erase_if(keys, [](const internal::Key& key) { return !internal::MayQueue(key); });
    co_return pool.get()->Prefetch(lease, keys) ? std::nullopt
                                                : std::optional(ErrorCode::kExhausted);
  } catch (const Error& error) {
    co_return error.code();
  } catch (const std::bad_alloc&) {
    co_return ErrorCode::kExhausted;
  }
}

}  // namespace

void AsyncMisses::Wake() {
  last_active_ = Clock::now();
  if (awake_) return;
  all_.awake_queues.push_back(shared_from_this());
  awake_ = true;
  if (all_.awake_queues.size() == 1) asio::co_spawn(executor_, ReadInTurns(all_), Rethrow);
}

void AsyncMisses::KeepAwake(bool awake) {
  kept_awake_ = awake;
  if (awake) Wake();
}

void AsyncMisses::Close() {
  const auto waiting = std::ranges::count_if(all_.awake_queues, [](const auto& other) {
    return other->closed() && !other->queue_.empty();
  });
  lease_ = nullptr;
  waiting < kMaxClosedQueues ? queue_.Close() : queue_.Discard();
  if (!queue_.empty()) return Wake();
  // The first one may be having its turn.
  if (!awake_ || all_.awake_queues.front().get() == this) return;
  awake_ = false;
  all_.awake_queues.remove(shared_from_this());
}

Task<> AsyncMisses::ReadInTurns(Connections& all) {
  auto& queues = all.awake_queues;
  while (!queues.empty()) {
    bool busy = false;
    for (size_t turns = queues.size(); turns > 0 && !queues.empty(); --turns) {
      try {
        if (co_await queues.front()->AddNextKeys()) busy = true;
      } catch (const std::bad_alloc&) {
        // The keys stay for its next turn.
      }
      if (queues.front()->TryToSleep()) {
        queues.pop_front();
      } else {
        queues.splice(queues.end(), queues, queues.begin());
      }
    }
    if (!busy && !queues.empty()) co_await Sleep(kLinger);
  }
}

Task<bool> AsyncMisses::AddNextKeys() {
  const std::vector<int64_t> words = queue_.Peek(kKeysPerTurn);
  if (words.empty()) co_return false;
  const std::shared_ptr<internal::Lease> lease = lease_;  // The queue may close meanwhile.
  const Clock::time_point start = Clock::now();
  const std::optional<ErrorCode> failure = co_await asio::co_spawn(
      *all_.helpers, AddKeys(all_.pool, lease.get(), words), asio::use_awaitable_t<IoExecutor>());
  last_active_ = Clock::now();
  all_.options.on_request("AsyncMisses", failure, last_active_ - start);
  if (failure == ErrorCode::kExhausted) queue_.ReportRefusal();
  queue_.Pop(words.size());
  co_return true;
}

bool AsyncMisses::TryToSleep() {
  const bool lingers = !closed() && (kept_awake_ || Clock::now() < last_active_ + kLinger);
  awake_ = lingers || !queue_.empty() || !queue_.StopReading();
  return !awake_;
}

}  // namespace shapecache::server
