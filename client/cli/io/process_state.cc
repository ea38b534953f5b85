#include "client/cli/io/process_state.h"

#include <array>
#include <csignal>

#include "core/os/standard_streams.h"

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
  // This comes too late for a closed standard input, whose number gRPC 1.51 takes before main.
  static const internal::StandardStreamsGuard guard;
}

void RestoreInheritedState() noexcept { SwapDispositions(); }

}  // namespace shapecache::cli
