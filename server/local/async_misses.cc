#include "server/local/async_misses.h"

#include <chrono>
#include <optional>
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "core/wire/messages.h"

namespace shapecache::server {
namespace {

// Misses come in runs. While the daemon lingers, the next one costs the worker no system call.
constexpr std::chrono::milliseconds kLinger{1};

// Returns why some keys were not added, if any were not.
asio::awaitable<std::optional<ErrorCode>> AddKeys(internal::Pool& pool, internal::Lease& lease,
                                                  internal::Words words) {
  try {
    std::vector<internal::Key> keys = internal::TakeKeys(words);
    std::erase_if(keys, [](const internal::Key& key) { return !internal::MayQueue(key); });
    co_return pool.Prefetch(lease, keys) ? std::nullopt : std::optional(ErrorCode::kExhausted);
  } catch (const Error& error) {
    co_return error.code();
  } catch (const std::bad_alloc&) {
    co_return ErrorCode::kExhausted;
  }
}

}  // namespace

void AsyncMisses::Wake() {
  if (std::exchange(reading_, true)) return;
  asio::co_spawn(executor_, Read(shared_from_this()), asio::detached);
}

void AsyncMisses::KeepAwake(bool awake) {
  kept_awake_ = awake;
  if (awake) Wake();
}

void AsyncMisses::Close() {
  kept_awake_ = false;
  queue_.Close();
  Wake();
}

Task<> AsyncMisses::Read(std::shared_ptr<AsyncMisses> self) {
  Connections& all = self->all_;
  for (bool lingered = false;;) {
    const std::vector<int64_t> words = self->queue_.Peek();
    if (words.empty()) {
      if (std::exchange(lingered, true) && !self->kept_awake_ && self->queue_.StopReading()) break;
      co_await Sleep(kLinger);
      continue;
    }
    lingered = false;
    const internal::Clock::time_point start = internal::Clock::now();
    const std::optional<ErrorCode> failure = co_await asio::co_spawn(
        *all.helpers, AddKeys(all.pool, *self->lease_, words), asio::use_awaitable_t<IoExecutor>());
    all.options.on_request("AsyncMisses", failure, internal::Clock::now() - start);
    if (failure == ErrorCode::kExhausted) self->queue_.ReportRefusal();
    self->queue_.Pop(words.size());
  }
  self->reading_ = false;
}

}  // namespace shapecache::server
