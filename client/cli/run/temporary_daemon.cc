#include "client/cli/run/temporary_daemon.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <utility>
#include <vector>

#include "client/cli/io/output.h"
#include "client/cli/run/exec.h"
#include "core/os/environment.h"
#include "core/text/ascii.h"
#include "shapecache/error.h"

namespace shapecache::cli {
namespace {

using internal::ThrowErrno;
using internal::UniqueFd;

// A socket's path has at most 107 bytes, of which the directory's and the socket's names take 34.
constexpr size_t kLongestParent = 73;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowErrno("cannot make a pipe");
    reader = UniqueFd(ends[0]);
    writer = UniqueFd(ends[1]);
  }
  UniqueFd reader;
  UniqueFd writer;
};

std::string MakeDirectory() {
  std::string parent = internal::Environment("TMPDIR");
  if (!parent.starts_with('/') || parent.size() > kLongestParent) parent = "/tmp";
  std::string path = parent + "/shapecache-run-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) ThrowErrno("cannot make a directory in " + parent);
  return path;
}

void RemoveDirectory(const std::string& path) noexcept {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

// The one beside this program, or else the one on PATH.
std::string DaemonProgram() {
  const std::filesystem::path beside = OwnDirectory() / "shapecached";
  return std::filesystem::exists(beside) ? beside : beside.filename();
}

struct Launch {
  std::vector<std::string> command;
  // These are meant for the host's daemon, and for the command's service manager.
  std::vector<const char*> unset = {"SHAPECACHE_SOCKET_GROUP",  "SHAPECACHE_SOCKET_MODE",
                                    "SHAPECACHE_STATE_FILE",    "SHAPECACHE_TLS_CERT",
                                    "SHAPECACHE_TLS_KEY",       "SHAPECACHE_TLS_CLIENT_CA",
                                    "SHAPECACHE_GRPC_INSECURE", "NOTIFY_SOCKET"};
};

[[noreturn]] void BecomeDaemon(const Launch& launch, pid_t keeper, int log) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != keeper) _exit(1);
  dup2(log, STDERR_FILENO);
  for (const char* name : launch.unset) {
    unsetenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  }
  Exec(launch.command);
  std::perror(launch.command[0].c_str());
  _exit(1);
}

[[noreturn]] void BecomeKeeper(const Launch& launch, const std::string& dir, int lifeline,
                               UniqueFd log) noexcept {
  setsid();
  // Whoever reads the command's output must see its end as soon as the command ends.
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, fd);

  const pid_t keeper = getpid();
  const pid_t daemon = fork();
  if (daemon == 0) BecomeDaemon(launch, keeper, log.get());
  log = {};
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);

  char never_written = 0;
  while (read(lifeline, &never_written, 1) < 0 && errno == EINTR) continue;
  if (daemon > 0) {
    kill(daemon, SIGKILL);  // It has nothing to save, and workers that outlive it come to no harm.
    waitpid(daemon, nullptr, 0);
  }
  RemoveDirectory(dir);
  _exit(0);
}

// Reads the daemon's log up to its "ready" line, and may pass its warnings on. The daemon does not
// mind that nobody reads the rest.
void AwaitReady(const UniqueFd& log, bool pass_warnings_on) {
  std::string line;
  std::string last_line = "it ended without a word";
  for (char byte = 0; read(log.get(), &byte, 1) == 1;) {
    line += byte;
    if (byte != '\n') continue;
    if (line.find(" ready: ") != std::string::npos) return;
    last_line = text::Trim(std::exchange(line, {}));
    if (pass_warnings_on && last_line.find(" warning ") != std::string::npos) {
      PrintToStderr(last_line);
    }
  }
  throw Error(ErrorCode::kUnavailable, "cannot start a daemon: " + last_line);
}

}  // namespace

std::filesystem::path OwnDirectory() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

TemporaryDaemon::TemporaryDaemon(Purpose purpose, std::optional<uint64_t> memory_limit)
    : runtime_dir_(MakeDirectory()) {
  try {
    Launch launch{{DaemonProgram(), "--runtime-dir=" + runtime_dir_, "--metrics-listen=off",
                   "--grpc-listen=off", "--log-level=info", "--log-format=text"}};
    if (memory_limit) launch.command.push_back("--memory-limit=" + std::to_string(*memory_limit));
    if (purpose == Purpose::kMeasurement) launch.unset.push_back("SHAPECACHE_PRELOAD");
    Pipe lifeline;
    Pipe log;
    keeper_ = fork();
    if (keeper_ < 0) ThrowErrno("cannot start a daemon");
    if (keeper_ == 0) {
      lifeline.writer = {};
      log.reader = {};
      BecomeKeeper(launch, runtime_dir_, lifeline.reader.get(), std::move(log.writer));
    }
    lifeline_ = std::move(lifeline.writer);
    log.writer = {};
    AwaitReady(log.reader, purpose == Purpose::kCommand);
  } catch (...) {
    Remove();
    throw;
  }
}

void TemporaryDaemon::Remove() noexcept {
  lifeline_ = {};
  if (keeper_ > 0) waitpid(keeper_, nullptr, 0);
  RemoveDirectory(runtime_dir_);  // The keeper may have been killed.
}

}  // namespace shapecache::cli
