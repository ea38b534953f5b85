#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "core/os/unique_fd.h"
#include "core/pool/pool.h"
#include "server/live_pool.h"
#include "shapecache/error.h"

namespace shapecache::server {

// The highest value of --max-handles. Libraries of protocol 1 make their own leases, with this many
// cells.
inline constexpr uint32_t kMaxHandlesLimit = uint32_t{1} << 20;
// How many pins each client may have in the pool, in addition to its handles.
inline constexpr uint32_t kMaxPins = uint32_t{1} << 18;

// The number of threads for slow requests. They mostly wait, either for the one eviction sweep that
// can run at a time, or for a table that another thread is filling.
inline constexpr int kHelperThreads = 8;

// Why a connection to client.sock was turned away.
enum class Refusal { kTooManyClients, kIncompatible, kBadHello, kSilent };
inline constexpr size_t kRefusalCount = 4;

struct LocalServerOptions {
  uint32_t max_clients = 1024;
  uint32_t max_handles = 65536;  // Per client; 1 to kMaxHandlesLimit.

  // These callbacks feed the metrics. Both must be set, thread-safe and quick. `method` is one of a
  // few string literals. `error` is that of the request, or of a batch's first failed item.
  std::function<void(std::string_view method, std::optional<ErrorCode> error,
                     std::chrono::nanoseconds took)>
      on_request;
  std::function<void(Refusal)> on_refusal;

  [[nodiscard]] uint32_t max_holds() const noexcept { return max_handles + kMaxPins; }
  // Returns the cap on all leases. It is higher than `max_clients`, because forked children are
  // admitted beyond that cap, and a lease that only protects old handles does not count against it.
  [[nodiscard]] size_t max_leases() const noexcept { return 2 * size_t{max_clients} + 64; }
};

// Serves client.sock, the socket over which client libraries attach and send their misses.
//
// One thread does all I/O and answers the quick requests. Helper threads take the requests that
// evict, fill a large table or scan leases.
class LocalServer {
 public:
  // From here on SIGTERM and SIGINT no longer end the process: they make Run return. Throws Error
  // if it cannot start.
  LocalServer(LivePool& pool, LocalServerOptions options);
  ~LocalServer();

  // Returns the most descriptors that a server with this cap on clients keeps open.
  static uint64_t DescriptorsNeeded(uint32_t max_clients);

  // Serves on the calling thread until SIGTERM or SIGINT, and returns that signal's number. On the
  // signal it first calls `on_signal`, then freezes the pool, and only after that hangs up on the
  // clients. `listener` is a Unix stream socket that is bound and listening.
  int Run(internal::UniqueFd listener, const std::function<void()>& on_signal);

  // These two are thread-safe.

  // Returns whether Run has stopped serving.
  [[nodiscard]] bool stopped() const;
  // Makes the thread in Run replace the pool with `successor` and hang up on the clients, which
  // then attach again. Waits until that is done. Throws Error, and changes nothing, if it cannot.
  void MoveWorkersTo(std::shared_ptr<internal::Pool> successor);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace shapecache::server
