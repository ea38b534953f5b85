#pragma once

#include <chrono>
#include <functional>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shapecache/arguments.h"
#include "shapecache/error.h"
#include "shapecache/export.h"
#include "shapecache/handles.h"
#include "shapecache/shape.h"
#include "shapecache/stats.h"

namespace shapecache {

namespace internal {
class MissForecast;
class Session;
}  // namespace internal

struct [[gnu::abi_tag("v2")]] ClientOptions {
  // Shown by `shapecache clients`. Default: $SHAPECACHE_CLIENT_NAME, else host name and program.
  std::string name;
  // Default: $SHAPECACHE_RUNTIME_DIR, else this user's directory, else /run/shapecache.
  std::string runtime_dir;
  // How long one request waits for the daemon. While the daemon is busy filling tables, a request
  // waits up to one more second for each 32 MiB of its own.
  std::chrono::milliseconds deadline{2000};
  // Throw Error where the client would otherwise answer with a private copy.
  bool strict = false;
  // A miss on a shape, or on a pack of up to 4,096 offsets, gets a private copy at once. The daemon
  // adds the entry in the background, and later lookups are shared. SHAPECACHE_ASYNC_MISSES=1 also
  // turns this on. Pins and a strict client still wait, and so do the first misses after a fork or
  // a restart of the daemon.
  bool async_misses = false;
};

// One item of a batch. It does not own the shape's words or the dims.
struct TadRequest {
  RawWords shape;
  Int64s dims;
  bool keep_dims = false;
};

struct ReshapedRef {
  ShapeRef shape;
  bool needs_copy = false;
};

// Takes one of the library's rare warnings, such as that of a client's first private copy.
// `message` is one line, and lasts for the call. It runs on a thread that is inside the library,
// with no lock held, and must not throw.
using WarningHandler = void (*)(const char* message, void* context);

// Sends this process's warnings to `handler`, or to standard error again if that is null. A call of
// the previous handler may still be under way when this returns.
SHAPECACHE_EXPORT void SetWarningHandler(WarningHandler handler, void* context = nullptr) noexcept;

// A worker's way into the host's pool. One per process is enough.
//
// Thread-safe, and safe across fork(). Starts no thread. A hit takes no lock and makes no round
// trip. Where a call takes RawWords, a Shape or a ShapeRef will do.
//
// Bad input throws Error(kInvalidArgument). With the daemon absent, hung or full, GetOrCreate and
// its kin return correct private copies, unless the client is strict, and reattach by themselves.
class SHAPECACHE_EXPORT Client {
 public:
  // Needs no daemon unless `options.strict` is set.
  static Client Connect(const ClientOptions& options = {});
  // Like Connect. Whenever this call or a later one has waited 50 ms for the daemon, or a signal
  // has interrupted it, the waiting thread calls `check`, which may use the library. If `check`
  // throws, the call is abandoned, and the exception reaches its caller.
  static Client ConnectInterruptibly(const ClientOptions& options, std::function<void()> check);

  // A client that was moved from may only be assigned to or destroyed.
  Client(Client&& other) noexcept : session_(std::exchange(other.session_, nullptr)) {}
  Client& operator=(Client other) noexcept {
    std::swap(session_, other.session_);
    return *this;
  }
  // Handles stay valid. The connection closes with the last of them.
  ~Client();

  // Always inlined, so that it is no frame of the stacks that PrintHandles shows.
  [[gnu::always_inline]] ShapeRef GetOrCreate(RawWords shape) const {
    const internal::ShapeRefParts held = Intern(session_, shape);
    return {{held.words, shape.words().size()}, held.hold};
  }

  // `dims` names the axes that stay inside each sub-tensor.
  TadRef GetOrCreateTad(RawWords shape, Int64s dims, bool keep_dims = false) const;

  // Like the two above, but they never wait and never throw: they return an empty handle where the
  // answer is not a plain hit. Call GetOrCreate or GetOrCreateTad then, which also prepares this
  // thread for hits: until it has, and again after it has used another Client, these are empty. For
  // bindings that must release an interpreter's lock before a call can block.
  [[nodiscard]] ShapeRef TryGet(RawWords shape) const noexcept;
  [[nodiscard]] TadRef TryGetTad(RawWords shape, Int64s dims,
                                 bool keep_dims = false) const noexcept;

  // Like GetOrCreate and GetOrCreateTad, in order, with at most one round trip per 1,024 misses. An
  // invalid item fails the whole call.
  std::vector<ShapeRef> GetOrCreateBatch(std::span<const RawWords> shapes) const;
  std::vector<TadRef> GetOrCreateTadBatch(std::span<const TadRequest> requests) const;

  // For code that keeps raw pointers and compares them. These return a handle that is never
  // released: one per key for the life of the process, whichever Client asks, across fallback,
  // restart, Clear and fork(). A pinned pack's shape has the address that Pin gives for its words.
  const ShapeRef& Pin(RawWords shape) const;
  const TadRef& PinTad(RawWords shape, Int64s dims, bool keep_dims = false) const;

  // Interns `shape` with new extents, of which one may be -1. The order defaults to the input's.
  ReshapedRef Reshape(RawWords shape, Int64s extents,
                      std::optional<Order> order = std::nullopt) const;

  // Whether the pool has the entry. These and Stats throw if no daemon can answer.
  [[nodiscard]] bool Exists(RawWords shape) const;
  [[nodiscard]] bool Exists(RawWords shape, Int64s dims, bool keep_dims = false) const;
  [[nodiscard]] shapecache::Stats Stats() const;

  // Needs no daemon.
  [[nodiscard]] shapecache::LocalStats LocalStats() const;

  // For leak hunts: prints how many shared handles are live and, if SHAPECACHE_TRACK_HANDLES=1 was
  // set at Connect, their keys and the stacks that made them.
  void PrintHandles(std::ostream& out) const;

 private:
  friend class internal::MissForecast;

  explicit Client(internal::Session* session) noexcept : session_(session) {}

  SHAPECACHE_NO_PLT static internal::ShapeRefParts Intern(internal::Session* session,
                                                          RawWords shape);

  internal::Session* session_;
};

}  // namespace shapecache
