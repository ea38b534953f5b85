// run: a command with a pool, and with the ND4J agent in its JVMs.
#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include "client/cli/commands/commands.h"
#include "client/cli/io/output.h"
#include "client/cli/run/child.h"
#include "client/cli/run/temporary_daemon.h"
#include "client/cli/run/usage_report.h"
#include "core/os/environment.h"
#include "core/os/runtime_dir.h"

namespace shapecache::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAgentName = "libshapecache-nd4j.so";
// The command and its signals wait while the daemon is asked for the report's figures.
constexpr std::chrono::milliseconds kStatsTimeout = std::chrono::seconds(2);

// Adds the agent to the options that every JVM reads from its environment.
void AddAgent(Child::Variables& variables) {
  const std::string options = internal::Environment("JAVA_TOOL_OPTIONS");
  if (options.find(kAgentName) != std::string::npos) return;
  const auto in = [](const char* dir) { return (OwnDirectory() / dir).lexically_normal(); };
  // An installed tree has the first, and a build tree the second.
  const fs::path installed = in(SHAPECACHE_LIBDIR_FROM_BINDIR) / kAgentName;
  const std::string agent = fs::exists(installed) ? installed : in("../lib") / kAgentName;
  // A JVM refuses to start with an agent that it cannot find.
  if (!fs::exists(agent)) {
    return PrintToStderr(installed.string() + " is not installed, so JVMs will not use the pool");
  }
  if (agent.find_first_of("=\"") != std::string::npos) {
    return PrintToStderr("a JVM cannot load " + agent + ": move it to a path with no = and no \"");
  }
  variables["JAVA_TOOL_OPTIONS"] =
      fmt::format("{}{}\"-agentpath:{}\"", options, options.empty() ? "" : " ", agent);
}

// The directory of the host's daemon, if this user can reach one.
std::optional<std::string> FindHostDaemon(const Endpoint& endpoint) try {
  return fs::absolute(ConnectLocally(endpoint.runtime_dir).runtime_dir);
} catch (const Error& error) {
  if (error.code() == ErrorCode::kPermissionDenied) PrintToStderr(error.what());
  return std::nullopt;
}

// The command matters more than the report, so a daemon that does not answer stops only that.
std::optional<DaemonStats> TryStats(Endpoint endpoint) try {
  endpoint.timeout = std::min(endpoint.timeout, kStatsTimeout);
  return Daemon(endpoint).Stats();
} catch (const Error& error) {
  PrintToStderr(fmt::format("there is no report: {}", error.what()));
  return std::nullopt;
}

// These two return the command's status, as waitpid gives it.

int RunWithoutPool(const RunOptions& options, const Child::Variables& variables) {
  if (options.memory_limit) {
    PrintToStderr("--memory-limit has no effect: SHAPECACHE_NO_DAEMON is set");
  }
  return Child(options.command, variables).Run();
}

int RunWithPool(const RunOptions& options, Child::Variables variables, Endpoint endpoint) {
  std::optional<TemporaryDaemon> own;
  if (const std::optional<std::string> dir = FindHostDaemon(endpoint)) {
    endpoint.runtime_dir = *dir;
    if (options.memory_limit) PrintToStderr("--memory-limit has no effect: the host has a daemon");
  } else {
    endpoint.runtime_dir =
        own.emplace(TemporaryDaemon::Purpose::kCommand, options.memory_limit).runtime_dir();
  }
  variables["SHAPECACHE_RUNTIME_DIR"] = endpoint.runtime_dir;
  const Child child(options.command, variables);  // Before gRPC starts its threads.

  // A temporary daemon is asked too, since SHAPECACHE_PRELOAD may have filled its pool.
  const std::optional<DaemonStats> before = TryStats(endpoint);
  const int status = child.Run();
  if (const std::optional<DaemonStats> after = before ? TryStats(endpoint) : std::nullopt) {
    ReportUsage(*before, *after, own ? PoolOwner::kCommand : PoolOwner::kHost);
  }
  return status;
}

}  // namespace

ExitCode RunCommand(const CommonOptions& common, const RunOptions& options) try {
  Child::Variables variables;
  AddAgent(variables);
  ExitWithWaitStatus(internal::DaemonDeclined() ? RunWithoutPool(options, variables)
                                                : RunWithPool(options, variables, common.endpoint));
} catch (const Child::CannotExecute& failure) {
  PrintToStderr(fmt::format("cannot run {}: {}", options.command.front(),
                            std::generic_category().message(failure.error)));
  return failure.error == ENOENT ? ExitCode::kCommandNotFound : ExitCode::kCommandNotExecutable;
} catch (const std::exception& error) {
  PrintToStderr(error.what());
  return ExitCode::kCannotPrepareCommand;
}

}  // namespace shapecache::cli
