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

// Libraries of protocol 1 make their leases this large.
inline constexpr uint32_t kMaxHandlesLimit = uint32_t{1} << 20;
// How many pins each client may have in the pool, beside its handles.
inline constexpr uint32_t kMaxPins = uint32_t{1} << 18;

// They mostly wait: for the one sweep, or for a table that another is filling.
inline constexpr int kHelperThreads = 8;

// Why a connection to client.sock was turned away.
enum class Refusal { kTooManyClients, kIncompatible, kBadHello, kSilent };
inline constexpr size_t kRefusalCount = 4;

struct LocalServerOptions {
  uint32_t max_clients = 1024;
  uint32_t max_handles = 65536;  // Per client; 1 to kMaxHandlesLimit.

  // Both must be set, thread-safe and quick. `method` is one of a few literals; `error` is that of
  // the request, or of a batch's first failed item.
  std::function<void(std::string_view method, std::optional<ErrorCode> error,
                     std::chrono::nanoseconds took)>
      on_request;
  std::function<void(Refusal)> on_refusal;

  [[nodiscard]] uint32_t max_holds() const noexcept { return max_handles + kMaxPins; }
  // Forked children are let in past the cap on clients, and a lease that only keeps old handles
  // does not count against that cap. This one bounds them all.
  [[nodiscard]] size_t max_leases() const noexcept { return 2 * size_t{max_clients} + 64; }
};

// Serves client.sock: attachment, misses and batches of misses.
//
// One thread does all I/O and the quick requests. A few others take those that evict, fill a large
// table or scan leases.
class LocalServer {
 public:
  // From here on SIGTERM and SIGINT no longer end the process: they make Run return. Throws Error
  // if it cannot start.
  LocalServer(LivePool& pool, LocalServerOptions options);
  ~LocalServer();

  // The most descriptors that a server with this cap keeps open.
  static uint64_t DescriptorsNeeded(uint32_t max_clients);

  // Serves on the calling thread until SIGTERM or SIGINT, and returns that signal's number. It
  // first calls `on_signal`, then freezes the pool, and only after that hangs up on the clients.
  // `listener` is a Unix stream socket that is bound and listening.
  int Run(internal::UniqueFd listener, const std::function<void()>& on_signal);

  // These two are thread-safe.

  // Whether Run has ended.
  [[nodiscard]] bool stopped() const;
  // Has the thread in Run replace the pool and hang up on its clients, who then attach again.
  // Throws Error, and changes nothing, if it cannot.
  void MoveWorkersTo(std::shared_ptr<internal::Pool> successor);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace shapecache::server
