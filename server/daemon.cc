#include "server/daemon.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <systemd/sd-daemon.h>

#include "core/os/runtime_dir.h"
#include "core/pool/arena.h"
#include "core/text/byte_size.h"
#include "server/host/directory_watcher.h"
#include "server/host/limits.h"
#include "server/host/signals.h"
#include "server/host/write_seal.h"
#include "server/log.h"
#include "server/metrics/metrics_server.h"
#include "server/metrics/traffic.h"
#include "server/preload.h"
#include "server/resources.h"

namespace shapecache::server {
namespace {

constexpr unsigned kStopDeadlineSeconds = 10;

void WarnIfSealIsIgnored(const internal::Pool& pool) {
  if (WriteSealIsEnforced(pool.arena().fd())) return;
  Log(Severity::kWarning,
      "this kernel accepts the pool's write seal but does not enforce it, as is the case under "
      "gVisor: a worker could change what the others read. Share this daemon only between workers "
      "that trust each other");
}

LocalServerOptions CountedIn(Traffic& traffic, LocalServerOptions options) {
  options.on_request = std::bind_front(&Traffic::CountRequest, &traffic, Transport::kLocal);
  options.on_refusal = std::bind_front(&Traffic::CountRefusal, &traffic);
  return options;
}

StopCause ServeUntilStopped(LocalServer& local, DirectoryWatcher& watcher,
                            const std::string& summary) {
  Log(Severity::kInfo, "ready: " + summary);
  sd_notify(0, "READY=1");
  AdmitStopSignals();
  const int signal = local.Run();
  DeferStopSignals();
  sd_notify(0, "STOPPING=1");
  alarm(kStopDeadlineSeconds);  // Ends the process if anything hangs; a kill is always safe.
  if (watcher.Finish()) return StopCause::kLostFile;
  Log(Severity::kInfo, signal == SIGINT ? "stopping on SIGINT" : "stopping on SIGTERM");
  return StopCause::kSignal;
}

}  // namespace

// Whatever can fail comes before the preload, and nothing listens until after it. The parts stop in
// reverse order: workers are let go first, and the directory's lock last.
StopCause RunDaemon(Config config) {
  DeferStopSignals();
  umask(0);  // Each file is made with exactly the mode that it should have.
  KeepHeapSmall();
  FitToHost(config);

  RuntimeDirectory directory(config.runtime_dir, config.access);
  const internal::UniqueFd fork_lock = directory.CreateFile(internal::kForkLockName);
  internal::UniqueFd client_socket = directory.BindSocket(internal::kClientSocketName);
  internal::UniqueFd grpc_socket = directory.BindSocket(internal::kGrpcSocketName);
  DirectoryWatcher watcher(directory);

  config.pool.fork_lock_fd = fork_lock.get();
  internal::Pool pool(config.pool);
  WarnIfSealIsIgnored(pool);
  Traffic traffic;
  std::optional<MetricsServer> metrics;
  if (config.metrics_address) metrics.emplace(*config.metrics_address, pool, traffic);
  internal::UniqueFd tcp_socket;
  if (config.grpc_address) tcp_socket = config.grpc_address->Bind("--grpc-listen");
  GrpcServer grpc(pool, traffic, config.grpc);

  for (const std::string& path : config.preload) {
    if (!Preload(path, pool)) return watcher.Finish() ? StopCause::kLostFile : StopCause::kSignal;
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
  return ServeUntilStopped(local, watcher,
                           "shapecached " SHAPECACHE_VERSION " serves a pool of " +
                               text::FormatByteSize(config.pool.memory_limit) + " in " +
                               config.runtime_dir);
}

}  // namespace shapecache::server
