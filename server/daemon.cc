#include "server/daemon.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <systemd/sd-daemon.h>

#include "core/os/runtime_dir.h"
#include "core/text/byte_size.h"
#include "server/host/limits.h"
#include "server/host/signals.h"
#include "server/log.h"
#include "server/metrics/metrics_server.h"
#include "server/metrics/traffic.h"
#include "server/preload.h"

namespace shapecache::server {
namespace {

// What the daemon needs beside its arena.
constexpr uint64_t kMemoryOverhead = uint64_t{48} << 20;
// The log, listeners, locks, the arena, the libraries' own descriptors, and scrapes.
constexpr uint64_t kFixedDescriptors = 64;
constexpr unsigned kStopDeadlineSeconds = 10;

void WarnIfMemoryIsShort(uint64_t memory_limit) {
  const std::optional<uint64_t> allowed = CgroupMemoryLimit();
  const uint64_t needed = memory_limit + memory_limit / 10 + kMemoryOverhead;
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
  const uint64_t grpc_listeners = config.grpc_address ? 2 : 1;
  const auto needed = [&] {
    return kFixedDescriptors + LocalServer::DescriptorsNeeded(clients) +
           grpc_listeners * connections;
  };
  const uint64_t available = RaiseDescriptorLimit();
  if (needed() <= available) return;

  const std::string cause = "the limit on open files is " + std::to_string(available) +
                            " (raise `ulimit -Hn` to " + std::to_string(needed()) + ")";
  const uint64_t least = available / 8 + 1;
  while (needed() > available && std::max(clients, connections) > least) {
    --(clients >= connections ? clients : connections);
  }
  Log(Severity::kWarning, cause + ": using --max-clients " + std::to_string(clients) +
                              " and --max-grpc-connections " + std::to_string(connections));
}

LocalServerOptions CountedIn(Traffic& traffic, LocalServerOptions options) {
  options.on_request = std::bind_front(&Traffic::CountRequest, &traffic, Transport::kLocal);
  options.on_refusal = std::bind_front(&Traffic::CountRefusal, &traffic);
  return options;
}

void ServeUntilStopped(LocalServer& local, const std::string& summary) {
  Log(Severity::kInfo, "ready: " + summary);
  sd_notify(0, "READY=1");
  AdmitStopSignals();
  const int signal = local.Run();
  DeferStopSignals();
  sd_notify(0, "STOPPING=1");
  Log(Severity::kInfo, signal == SIGINT ? "stopping on SIGINT" : "stopping on SIGTERM");
  alarm(kStopDeadlineSeconds);  // Ends the process if anything hangs; a kill is always safe.
}

}  // namespace

// Whatever can fail comes before the preload, and nothing listens until after it. The parts stop in
// reverse order: workers are let go first, and the directory's lock last.
void RunDaemon(Config config) {
  std::signal(SIGPIPE, SIG_IGN);
  DeferStopSignals();
  umask(0);  // Each file is made with exactly the mode that it should have.
  KeepHeapSmall();
  WarnIfMemoryIsShort(config.pool.memory_limit);
  FitCapsToDescriptors(config);

  RuntimeDirectory directory(config.runtime_dir, config.access);
  const internal::UniqueFd fork_lock = directory.CreateFile(internal::kForkLockName);
  internal::UniqueFd client_socket = directory.BindSocket(internal::kClientSocketName);
  internal::UniqueFd grpc_socket = directory.BindSocket(internal::kGrpcSocketName);

  config.pool.fork_lock_fd = fork_lock.get();
  internal::Pool pool(config.pool);
  Traffic traffic;
  std::optional<MetricsServer> metrics;
  if (config.metrics_address) metrics.emplace(*config.metrics_address, pool, traffic);
  internal::UniqueFd tcp_socket;
  if (config.grpc_address) tcp_socket = config.grpc_address->Bind("--grpc-listen");
  GrpcServer grpc(pool, traffic, config.grpc);

  for (const std::string& path : config.preload) {
    if (!Preload(path, pool)) return;
  }

  if (tcp_socket) {
    const std::string address = TcpAddress::BoundTo(tcp_socket.get()).ToString();
    grpc.ServeTcp(Listen(std::move(tcp_socket), address));
    Log(Severity::kInfo,
        "serving gRPC on " + address + (config.grpc.tls.enabled() ? " with" : " without") + " TLS");
  }
  grpc.ServeUnix(Listen(std::move(grpc_socket), internal::kGrpcSocketName));
  LocalServer local(pool, Listen(std::move(client_socket), internal::kClientSocketName),
                    CountedIn(traffic, config.local));
  directory.Keep();
  ServeUntilStopped(local, "shapecached " SHAPECACHE_VERSION " serves a pool of " +
                               text::FormatByteSize(config.pool.memory_limit) + " in " +
                               config.runtime_dir);
}

}  // namespace shapecache::server
