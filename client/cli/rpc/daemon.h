// A client of the daemon's gRPC API. It uses plain structs, so that only daemon.cc has to include
// gRPC's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/cli/rpc/endpoint.h"
#include "core/text/request.h"
#include "shapecache/error.h"
#include "shapecache/shape.h"
#include "shapecache/stats.h"

namespace shapecache::cli {

enum class Cache { kBoth, kShapes, kTads };

// The reply to a request for a shape, a pack or a reshape.
struct Interned {
  std::string id;
  bool created = false;
  std::vector<int64_t> words;  // The shape or, for a pack, the shape of its sub-tensors.
  int64_t count = 0;           // The number of a pack's sub-tensors.
  bool needs_copy = false;     // Whether a reshape needs a copy of the data.
};

// The outcome of one request in a batch.
struct BatchResult {
  bool created = false;
  std::optional<Error> error;
};

// The memory that the pool's packs would take if each had its own offset table, as in libnd4j.
struct UnsharedBytes {
  uint64_t now = 0;
  uint64_t peak = 0;
  uint64_t total = 0;  // The sum over all packs that were ever made.
};

struct DaemonStats : Stats {
  FallbackStats fallbacks;
  uint64_t old_arena_bytes = 0;
  uint64_t blocked_sweeps = 0;
  std::string version;
  int64_t start_time_unix_nanos = 0;  // 0 from an older daemon.

  // The counters that show how much the pool has saved.
  struct Savings {
    uint64_t attachments = 0;
    UnsharedBytes unshared;
  };
  std::optional<Savings> savings;  // Empty if the daemon is too old to report them.

  // These are 0 from an older daemon.
  double uptime_seconds = 0;
  uint64_t arena_resident_bytes = 0;
  uint64_t process_resident_bytes = 0;
  uint64_t resizes = 0;
  bool loading = false;
};

// One attached client.
struct ClientInfo {
  uint64_t id = 0;
  std::string name;
  int64_t pid = 0;  // In the daemon's PID namespace; 0 if it is not visible there.
  uint32_t uid = 0;
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t fallbacks = 0;
  uint64_t handles = 0;
  uint64_t held_bytes = 0;
  uint64_t old_arena_bytes = 0;
  bool on_old_pool = false;
  int64_t own_pid = 0;  // In its own PID namespace; 0 if the client did not report it.
  bool forked = false;
};

// An entry must pass every field that is set.
struct ListFilter {
  Cache cache = Cache::kBoth;
  std::optional<int64_t> rank;
  std::optional<DType> dtype;
  std::optional<Order> order;
  uint64_t min_bytes = 0;
  std::optional<uint64_t> held_by;  // A client's id.
};

struct Entry : text::Request {
  uint64_t bytes = 0;  // 8 per word of a shape, or per offset of a pack.
};

struct Resized {
  struct Pool {
    uint64_t limit_bytes = 0;
    uint64_t entries = 0;
    uint64_t resident_bytes = 0;
  };
  Pool before;
  Pool after;
};

struct Cleared {
  struct Counts {
    uint64_t dropped = 0;
    uint64_t kept = 0;
  };
  Counts shapes;
  Counts tads;
  std::optional<Resized> release;
};

// A connection to the daemon. Every call waits for up to the endpoint's timeout, and throws Error
// with the cause if it fails. Offsets, Clear and Resize get extra time in proportion to their work.
//
// Constructing one starts gRPC's threads, after which the process must not fork.
class Daemon {
 public:
  static constexpr size_t kMaxBatch = 1024;

  explicit Daemon(const Endpoint& endpoint);
  ~Daemon();

  // The socket's path, or HOST:PORT.
  [[nodiscard]] const std::string& address() const;

  Interned GetOrCreate(const text::Request& request);
  // Takes at most kMaxBatch requests, and returns one result for each, in order.
  std::vector<BatchResult> GetOrCreateBatch(std::span<const text::Request> requests);
  // Returns the offset table of `pack`, which has `count` offsets.
  std::vector<int64_t> Offsets(const text::Request& pack, int64_t count);
  Interned Reshape(const Shape& shape, Int64s extents, std::optional<Order> order);
  bool Exists(const text::Request& request);

  DaemonStats Stats();
  // Returns the current statistics, or throws Error if the daemon has restarted or resized its pool
  // since `earlier`. Work that takes several calls should end with this, because a broken
  // connection is reopened silently, and the new pool may lack keys that the old one had.
  DaemonStats RequireNoRestartSince(const DaemonStats& earlier);
  // Calls `visit` with one page at a time.
  void List(const ListFilter& filter, const std::function<void(std::span<Entry>)>& visit);
  std::vector<ClientInfo> Clients();
  Cleared Clear(Cache cache, bool release);
  Resized Resize(uint64_t limit);
  // Asks gRPC's standard health service.
  bool IsServing();

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace shapecache::cli
