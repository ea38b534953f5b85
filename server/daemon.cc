#include "server/daemon.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/os/runtime_dir.h"
#include "core/pool/arena.h"
#include "core/text/byte_size.h"
#include "server/host/directory_watcher.h"
#include "server/host/limits.h"
#include "server/host/service_manager.h"
#include "server/host/signals.h"
#include "server/host/write_seal.h"
#include "server/log.h"
#include "server/metrics/metrics_server.h"
#include "server/metrics/traffic.h"
#include "server/pool_admin.h"
#include "server/preload.h"
#include "server/resources.h"
#include "server/state_file.h"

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

internal::PoolOptions WithTroubleLogged(internal::PoolOptions options) {
  options.on_trouble = [no_room = std::make_shared<TroubleLog>(),
                        blocked = std::make_shared<TroubleLog>()](internal::Trouble trouble,
                                                                  std::string_view message) {
    (trouble == internal::Trouble::kNoRoom ? no_room : blocked)->Warn(message);
  };
  return options;
}

void ServeGrpc(GrpcServer& grpc, internal::UniqueFd unix_socket, internal::UniqueFd tcp_socket,
               bool tls) {
  if (tcp_socket) {
    const std::string address = TcpAddress::BoundTo(tcp_socket.get()).ToString();
    grpc.ServeTcp(Listen(std::move(tcp_socket), address));
    Log(Severity::kInfo, "serving gRPC on " + address + (tls ? " with" : " without") + " TLS");
  }
  grpc.ServeUnix(Listen(std::move(unix_socket), internal::kGrpcSocketName));
}

StopCause ServeUntilStopped(LocalServer& local, internal::UniqueFd listener,
                            DirectoryWatcher& watcher, Status& status, const Config& config) {
  status.serving = true;
  Log(Severity::kInfo, "ready: shapecached " SHAPECACHE_VERSION " serves a pool of " +
                           text::FormatByteSize(config.pool.memory_limit) + " in " +
                           config.runtime_dir);
  NotifyServiceManager("READY=1");
  AdmitStopSignals();
  const int signal = local.Run(std::move(listener), [&] {
    DeferStopSignals();
    status.serving = false;
    NotifyServiceManager("STOPPING=1");
    alarm(kStopDeadlineSeconds);  // Ends the process if anything hangs; a kill is always safe.
  });
  if (watcher.Finish()) return StopCause::kLostFile;
  Log(Severity::kInfo, signal == SIGINT ? "stopping on SIGINT" : "stopping on SIGTERM");
  return StopCause::kSignal;
}

}  // namespace

// Whatever can fail comes before the preload, and nothing listens until after it. Workers are let
// go first. The directory's lock goes last, so the next daemon finds the state file as this one
// left it.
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
  LivePool pool(WithTroubleLogged(config.pool));
  WarnIfSealIsIgnored(*pool.get());
  Status status;
  Traffic traffic;
  std::optional<StateFile> state_file;
  if (!config.state_file.path.empty()) state_file.emplace(config.state_file, pool, status);
  LocalServer local(pool, CountedIn(traffic, config.local));
  PoolAdmin admin(pool, local);
  std::optional<GrpcServer> grpc(std::in_place, Backend{pool, admin, status, traffic}, config.grpc);
  grpc->RequireAnAnswer(grpc_socket.get());
  // RequireAnAnswer has made a gRPC call over a socket pair. ThreadSanitizer does not see gRPC
  // close the pair, and reports a false race if a thread that started earlier reuses one of the two
  // descriptors. So the metrics thread starts only now.
  std::unique_ptr<HttpServer> metrics;
  if (config.metrics_address) {
    metrics = ServeMetrics(*config.metrics_address, pool, traffic, status);
  }
  internal::UniqueFd tcp_socket;
  if (config.grpc_address) tcp_socket = config.grpc_address->Bind("--grpc-listen");

  for (const std::string& path : config.preload) {
    if (Preload(path, *pool.get())) continue;
    return watcher.Finish() ? StopCause::kLostFile : StopCause::kSignal;
  }

  if (state_file) state_file->Start();
  internal::UniqueFd listener = Listen(std::move(client_socket), internal::kClientSocketName);
  ServeGrpc(*grpc, std::move(grpc_socket), std::move(tcp_socket), config.grpc.tls.enabled());
  directory.Keep();
  const StopCause cause = ServeUntilStopped(local, std::move(listener), watcher, status, config);
  grpc.reset();
  if (state_file) {
    alarm(0);  // A large pool takes long to save.
    state_file->Finish();
    alarm(kStopDeadlineSeconds);
  }
  return cause;
}

}  // namespace shapecache::server
