// The C++ client of shapecached, the daemon that keeps a host's tensor shapes and TAD packs (see
// TadRef) in shared memory, called the pool. To intern an entry is to find it in the pool (a hit),
// or to have the daemon add it (a miss). A private copy is the same entry, built in this process's
// own memory.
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
  // The name that `shapecache clients` shows. Default: $SHAPECACHE_CLIENT_NAME, else the host's
  // name and the program's.
  std::string name;
  // The directory of the daemon's sockets. Default: $SHAPECACHE_RUNTIME_DIR, else
  // /tmp/shapecache-UID, else /run/shapecache.
  std::string runtime_dir;
  // How long one request waits for the daemon. While the daemon is busy filling offset tables, a
  // request waits up to one more second for each 32 MiB of tables that it has asked for.
  std::chrono::milliseconds deadline{2000};
  // If set, the client throws Error where it would otherwise return a private copy.
  bool strict = false;
  // If set, a miss on a shape, or on a pack of up to 4,096 offsets, returns a private copy at once.
  // The daemon adds the entry in the background, and later lookups find it in the pool.
  // SHAPECACHE_ASYNC_MISSES=1 also turns this on. Pins and a strict client still wait for the
  // daemon, and so do the first misses after a fork or a restart of the daemon.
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
  bool needs_copy = false;  // Whether the data must be copied to have the new shape.
};

// Receives one of the library's rare warnings, such as the one when a client first falls back to a
// private copy. `message` is one line, and is valid only during the call. The handler runs on a
// thread that is inside the library, with no lock held, and must not throw.
using WarningHandler = void (*)(const char* message, void* context);

// Sends this process's warnings to `handler`, or to standard error again if that is null. A call of
// the previous handler may still be under way when this returns.
SHAPECACHE_EXPORT void SetWarningHandler(WarningHandler handler, void* context = nullptr) noexcept;

// Looks up and adds entries in the host's pool. One per process is enough.
//
// Thread-safe, and safe across fork(). Starts no thread. A hit takes no lock and makes no round
// trip. Where a call takes RawWords, a Shape or a ShapeRef will do.
//
// Bad input throws Error(kInvalidArgument). If the daemon is absent, hung or full, the calls that
// intern an entry return correct private copies, unless the client is strict. The client reconnects
// by itself when a daemon is back.
class SHAPECACHE_EXPORT Client {
 public:
  // Succeeds without a daemon, unless `options.strict` is set.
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
  // The client's handles stay valid. The connection closes when the last of them is released.
  ~Client();

  // Interns `shape`. This is always inlined, so that it adds no frame to the stacks that
  // PrintHandles shows.
  [[gnu::always_inline]] ShapeRef GetOrCreate(RawWords shape) const {
    const internal::ShapeRefParts held = Intern(session_, shape);
    return {{held.words, shape.words().size()}, held.hold};
  }

  // Interns the TAD pack of `shape`. `dims` names the axes that stay inside each sub-tensor. With
  // `keep_dims`, the sub-tensor's shape keeps the other axes too, with extent 1.
  TadRef GetOrCreateTad(RawWords shape, Int64s dims, bool keep_dims = false) const;

  // Like the two above, but they never wait and never throw. They are for bindings that must
  // release an interpreter's lock before any call that can block. They return an empty handle
  // unless the lookup is a hit on the lock-free path; call GetOrCreate or GetOrCreateTad then.
  // Those calls also set up that path for this thread, so expect empty handles before the thread's
  // first such call, and again after it has used another Client.
  [[nodiscard]] ShapeRef TryGet(RawWords shape) const noexcept;
  [[nodiscard]] TadRef TryGetTad(RawWords shape, Int64s dims,
                                 bool keep_dims = false) const noexcept;

  // Like GetOrCreate and GetOrCreateTad, in order, with at most one round trip per 1,024 misses. An
  // invalid item fails the whole call.
  std::vector<ShapeRef> GetOrCreateBatch(std::span<const RawWords> shapes) const;
  std::vector<TadRef> GetOrCreateTadBatch(std::span<const TadRequest> requests) const;

  // These return a pin: a handle that is never released, for code that keeps raw pointers and
  // compares them. Equal requests return the same pin for the life of the process, whichever Client
  // asks, even if it is a private copy, and across a restart of the daemon, a clear of the pool and
  // fork(). The words of a pinned pack's shape are at the same address as those that Pin returns
  // for that shape.
  const ShapeRef& Pin(RawWords shape) const;
  const TadRef& PinTad(RawWords shape, Int64s dims, bool keep_dims = false) const;

  // Interns `shape` with new extents, of which one may be -1. The order defaults to the input's.
  ReshapedRef Reshape(RawWords shape, Int64s extents,
                      std::optional<Order> order = std::nullopt) const;

  // These return whether the pool has the shape or the pack. They and Stats throw if no daemon can
  // answer.
  [[nodiscard]] bool Exists(RawWords shape) const;
  [[nodiscard]] bool Exists(RawWords shape, Int64s dims, bool keep_dims = false) const;
  [[nodiscard]] shapecache::Stats Stats() const;

  // Returns this client's own counters. It needs no daemon.
  [[nodiscard]] shapecache::LocalStats LocalStats() const;

  // Helps to find leaked handles. Prints how many shared handles are live and, if
  // SHAPECACHE_TRACK_HANDLES=1 was set at Connect, their keys and the stacks that made them.
  void PrintHandles(std::ostream& out) const;

 private:
  friend class internal::MissForecast;

  explicit Client(internal::Session* session) noexcept : session_(session) {}

  SHAPECACHE_NO_PLT static internal::ShapeRefParts Intern(internal::Session* session,
                                                          RawWords shape);

  internal::Session* session_;
};

}  // namespace shapecache
