#include "client/cli/io/process_state.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace shapecache::cli {
namespace {

struct Disposition {
  int signal;
  sighandler_t handler;
};

// What the CLI wants until PrepareProcess, and what it inherited afterwards.
std::array<Disposition, 3> dispositions = {{
    {SIGPIPE, SIG_DFL},  // When `head` has read enough, end quietly as other filters do.
    {SIGXFSZ, SIG_IGN},  // Past `ulimit -f`, get an error to report and a chance to clean up.
    {SIGCHLD, SIG_DFL},  // If it is ignored, children's exit codes are lost.
}};

void SwapDispositions() noexcept {
  for (auto& [signal, handler] : dispositions) handler = std::signal(signal, handler);
}

}  // namespace

void PrepareProcess() {
  SwapDispositions();
  // Fill a closed standard descriptor with one that fails alike, or the daemon's socket takes it.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) >= 0) continue;
    open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
  }
}

void RestoreInheritedState() noexcept { SwapDispositions(); }

}  // namespace shapecache::cli
