#include "server/resources.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include "core/arena/lease_file.h"
#include "core/os/mapping.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"
#include "core/wire/miss_queue.h"
#include "server/host/limits.h"
#include "server/host/process_usage.h"
#include "server/host/threads.h"
#include "server/log.h"
#include "server/metrics/http_server.h"
#include "shapecache/error.h"

namespace shapecache::server {
namespace {

// What the daemon needs beside its arena.
constexpr uint64_t kMemoryOverhead = uint64_t{48} << 20;
// The heap at its fullest, with the gaps in it.
constexpr uint64_t kHeapBytes = uint64_t{128} << 20;
// The pool keeps its ghosts and its sets of offsets in private memory, which takes at most one byte
// for this many of its limit.
constexpr uint64_t kPoolBytesPerPrivateByte = 14;
// The log, listeners, locks, the arena, the libraries' own descriptors, and scrapes.
constexpr uint64_t kFixedDescriptors = 64;
// The main thread, LocalServer's helpers and the DirectoryWatcher's.
constexpr int kFixedThreads = 1 + kHelperThreads + 1;

int GrpcListeners(const Config& config) { return config.grpc_address ? 2 : 1; }

GrpcServer::Threads ThreadsNeeded(const Config& config) {
  const GrpcServer::Threads grpc = GrpcServer::ThreadsNeeded(GrpcListeners(config));
  const int others = kFixedThreads + (config.metrics_address ? HttpServer::kThreads : 0) +
                     (config.state_file.path.empty() ? 0 : 1);
  return {.idle = grpc.idle + others, .busy = grpc.busy + others};
}

void RequireProcFileSystem() {
  std::error_code unreadable;
  if (std::filesystem::is_directory("/proc/self/fd", unreadable)) return;
  throw Error(ErrorCode::kUnavailable,
              "there is no /proc/self/fd, through which the daemon opens its workers' leases: "
              "mount /proc");
}

// The private memory that the daemon may yet map, after MakeThreadsSmall.
uint64_t HeapAndStackBytes(const Config& config) {
  return kHeapBytes + config.pool.memory_limit / kPoolBytesPerPrivateByte +
         ThreadsNeeded(config).busy * kSmallStackBytes;
}

void RequireDataLimit(const Config& config) {
  const std::optional<ByteLimit> limit = DataLimit();
  if (!limit) return;
  MakeThreadsSmall();
  const uint64_t needed = limit->used + HeapAndStackBytes(config);
  if (needed <= limit->allowed) return;
  throw Error(ErrorCode::kUnavailable,
              "the limit on data is " + text::FormatByteSize(limit->allowed) +
                  ", and the daemon needs " + text::FormatByteSize(needed) + ": raise `ulimit -d`");
}

// The pool's own file is checked when it is made, but no lease is made until a worker comes.
void CheckFileSizeForLeases(const Config& config) {
  const uint64_t wanted = internal::LeaseSizeFor(config.local.max_holds());
  const uint64_t allowed = internal::FileSizeLimit();
  if (wanted <= allowed) return;
  const std::string cause = "the limit on file size is " + text::FormatByteSize(allowed);
  if (const uint64_t least = internal::LeaseSizeFor(config.local.max_handles); least > allowed) {
    throw Error(ErrorCode::kUnavailable, cause + ", and a worker's lease needs at least " +
                                             text::FormatByteSize(least) +
                                             ": raise `ulimit -f`, or lower --max-handles");
  }
  Log(Severity::kWarning, cause + ", and a worker's lease takes " + text::FormatByteSize(wanted) +
                              " (raise `ulimit -f`): workers have room for fewer handles and pins");
}

// Lowers the cap on clients until their leases, which the daemon maps, leave room for the heap.
void FitClientsToAddressSpace(Config& config) {
  const std::optional<ByteLimit> limit = AddressSpaceLimit();
  if (!limit) return;
  MakeThreadsSmall();
  const uint64_t fixed = limit->used + config.pool.memory_limit + HeapAndStackBytes(config);
  // Forked children may pass the cap by as many again.
  const uint64_t per_client = 2 * (internal::LeaseFileSizeFor(config.local.max_holds()) +
                                   sizeof(internal::MissQueueLayout));
  uint32_t& clients = config.local.max_clients;
  const uint64_t wanted = fixed + clients * per_client;
  if (wanted <= limit->allowed) return;

  const std::string cause = "the limit on address space is " + text::FormatByteSize(limit->allowed);
  if (const uint64_t least = fixed + per_client; least > limit->allowed) {
    throw Error(ErrorCode::kUnavailable, cause + ", and the daemon needs at least " +
                                             text::FormatByteSize(least) +
                                             ": raise `ulimit -v`, or lower --memory-limit");
  }
  clients = (limit->allowed - fixed) / per_client;
  Log(Severity::kWarning, cause + " (raise `ulimit -v` to " + text::FormatByteSize(wanted) +
                              "): using --max-clients " + std::to_string(clients));
}

void CheckThreads(const Config& config) {
  const auto [idle, busy] = ThreadsNeeded(config);
  const int possible = 1 + CountStartableThreads(busy - 1);  // This thread is one of them.
  if (possible == busy) return;
  const std::string cause = "the daemon needs " + std::to_string(idle) + " threads, and up to " +
                            std::to_string(busy) + " under load, but could start only " +
                            std::to_string(possible) +
                            ": raise `ulimit -u` or the cgroup's pids.max";
  if (possible < idle) throw Error(ErrorCode::kUnavailable, cause);
  Log(Severity::kWarning, cause + ", or gRPC calls may hang under load");
}

// What the daemon takes when its pool is full.
uint64_t MemoryNeededFor(uint64_t memory_limit) {
  return memory_limit + memory_limit / 10 + kMemoryOverhead;
}

void WarnIfMemoryIsShort(uint64_t memory_limit) {
  const std::optional<uint64_t> allowed = CgroupMemoryLimit();
  const uint64_t needed = MemoryNeededFor(memory_limit);
  if (!allowed || needed <= *allowed) return;
  Log(Severity::kWarning, "--memory-limit " + text::FormatByteSize(memory_limit) + " needs up to " +
                              text::FormatByteSize(needed) +
                              ", but the memory limit of this container or cgroup is " +
                              text::FormatByteSize(*allowed) +
                              ": the kernel may kill the daemon as the pool fills. Lower the first "
                              "or raise the second");
}

// Lowers the caps on connections until the descriptors cannot run out. A few hundred are too few
// for that; the caps then keep a share of them, since every listener recovers from EMFILE.
void FitCapsToDescriptors(Config& config) {
  uint32_t& clients = config.local.max_clients;
  uint32_t& connections = config.grpc.max_connections;
  const uint64_t grpc_listeners = GrpcListeners(config);
  const auto needed = [&] {
    return kFixedDescriptors + LocalServer::DescriptorsNeeded(clients) +
           grpc_listeners * connections;
  };
  const uint64_t available = RaiseDescriptorLimit();
  if (needed() <= available) return;

  const std::string cause = "the limit on open files is " + std::to_string(available) +
                            " (raise `ulimit -Hn` to " + std::to_string(needed()) + ")";
  if (available < kFixedDescriptors) {
    throw Error(ErrorCode::kUnavailable, cause + ", and the daemon cannot run with fewer than " +
                                             std::to_string(kFixedDescriptors));
  }
  const uint64_t least = available / 8 + 1;
  while (needed() > available && std::max(clients, connections) > least) {
    --(clients >= connections ? clients : connections);
  }
  Log(Severity::kWarning, cause + ": using --max-clients " + std::to_string(clients) +
                              " and --max-grpc-connections " + std::to_string(connections));
}

void RequireAtMost(uint64_t allowed, const char* what, uint64_t needed, const char* when,
                   const char* remedy) {
  if (needed <= allowed) return;
  throw Error(
      ErrorCode::kExhausted,
      internal::Concat("the daemon would need ", text::FormatByteSize(needed), " ", when, ", and ",
                       what, " is ", text::FormatByteSize(allowed), ": ", remedy));
}

}  // namespace

void RequireRoomToResize(const MemoryStats& present, uint64_t limit) {
  constexpr const char* kCgroup = "the memory limit of its container or cgroup";
  constexpr const char* kOverlap = "while it has both pools";
  const char* shed = limit == present.limit_bytes
                         ? "resize to a smaller limit, or free memory first"
                         : "choose a smaller size, or run `shapecache clear --release` first";
  const uint64_t private_bytes = limit / kPoolBytesPerPrivateByte + kHeapBytes;
  if (const std::optional<ByteLimit> space = AddressSpaceLimit()) {
    RequireAtMost(space->allowed, "its limit on address space", space->used + limit + private_bytes,
                  kOverlap, "raise `ulimit -v`");
  }
  if (const std::optional<ByteLimit> data = DataLimit()) {
    RequireAtMost(data->allowed, "its limit on data", data->used + private_bytes, kOverlap,
                  "raise `ulimit -d`");
  }

  const std::optional<uint64_t> cgroup = CgroupMemoryLimit();
  const std::optional<HostMemory> host = ReadHostMemory();
  if (limit > present.limit_bytes) {
    const uint64_t full = MemoryNeededFor(limit);
    if (cgroup) RequireAtMost(*cgroup, kCgroup, full, "when it is full", "raise that first");
    if (host) {
      RequireAtMost(host->total, "the host's memory", full, "when it is full",
                    "choose a smaller size");
    }
  }
  // The roots of the index, the entries, and what the daemon keeps for those in private.
  const uint64_t copied = std::min(present.used_bytes, limit);
  const uint64_t added = limit / 64 + copied + copied / 10;
  if (cgroup) {
    RequireAtMost(*cgroup, kCgroup, ReadMemoryUsage().resident_bytes + added, kOverlap, shed);
  }
  if (host) {
    RequireAtMost(host->available, "the host's available memory", added, "more", shed);
  }
}

void FitToHost(Config& config) {
  RequireProcFileSystem();
  RequireDataLimit(config);
  CheckFileSizeForLeases(config);
  FitClientsToAddressSpace(config);
  CheckThreads(config);
  WarnIfMemoryIsShort(config.pool.memory_limit);
  FitCapsToDescriptors(config);
}

}  // namespace shapecache::server
