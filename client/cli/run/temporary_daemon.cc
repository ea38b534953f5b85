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
#include "core/text/trim.h"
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

[[noreturn]] void BecomeDaemon(const std::vector<std::string>& command, pid_t keeper, int log) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != keeper) _exit(1);
  dup2(log, STDERR_FILENO);
  // These are meant for the host's daemon, and for the command's service manager.
  for (const char* name : {"SHAPECACHE_SOCKET_GROUP", "SHAPECACHE_SOCKET_MODE",
                           "SHAPECACHE_TLS_CERT", "SHAPECACHE_TLS_KEY", "SHAPECACHE_TLS_CLIENT_CA",
                           "SHAPECACHE_GRPC_INSECURE", "NOTIFY_SOCKET"}) {
    unsetenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  }
  Exec(command);
  std::perror(command[0].c_str());
  _exit(1);
}

[[noreturn]] void BecomeKeeper(const std::vector<std::string>& command, const std::string& dir,
                               int lifeline, UniqueFd log) noexcept {
  setsid();
  // Whoever reads the command's output must see its end as soon as the command ends.
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, fd);

  const pid_t keeper = getpid();
  const pid_t daemon = fork();
  if (daemon == 0) BecomeDaemon(command, keeper, log.get());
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

// Reads the daemon's log up to its "ready" line, and passes its warnings on. The daemon does not
// mind that nobody reads the rest.
void AwaitReady(const UniqueFd& log) {
  std::string line;
  std::string last_line = "it ended without a word";
  for (char byte = 0; read(log.get(), &byte, 1) == 1;) {
    line += byte;
    if (byte != '\n') continue;
    if (line.find(" ready: ") != std::string::npos) return;
    last_line = text::Trim(std::exchange(line, {}));
    if (last_line.find(" warning ") != std::string::npos) Complain(last_line);
  }
  throw Error(ErrorCode::kUnavailable, "cannot start a daemon: " + last_line);
}

}  // namespace

TemporaryDaemon::TemporaryDaemon(const std::string& program, std::optional<uint64_t> memory_limit)
    : runtime_dir_(MakeDirectory()) {
  std::vector<std::string> command = {program, "--runtime-dir=" + runtime_dir_,
                                      "--metrics-listen=off", "--grpc-listen=off",
                                      "--log-level=info"};
  if (memory_limit) command.push_back("--memory-limit=" + std::to_string(*memory_limit));
  try {
    Pipe lifeline;
    Pipe log;
    keeper_ = fork();
    if (keeper_ < 0) ThrowErrno("cannot start a daemon");
    if (keeper_ == 0) {
      lifeline.writer = {};
      log.reader = {};
      BecomeKeeper(command, runtime_dir_, lifeline.reader.get(), std::move(log.writer));
    }
    lifeline_ = std::move(lifeline.writer);
    log.writer = {};
    AwaitReady(log.reader);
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
