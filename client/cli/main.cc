#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "client/cli/command_line.h"
#include "client/cli/io/interrupt.h"
#include "client/cli/io/output.h"
#include "client/cli/replay/crew.h"

namespace shapecache::cli {
namespace {

void PrepareProcess() {
  // When `head` has read enough, end quietly as other filters do, whatever was inherited.
  std::signal(SIGPIPE, SIG_DFL);
  // Past `ulimit -f`, get an error to report and a chance to clean up.
  std::signal(SIGXFSZ, SIG_IGN);
  // Fill a closed standard descriptor with one that fails alike, or the daemon's socket takes it.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

ExitCode Run(int argc, const char* const* argv) {
  try {
    const ExitCode code = RunCommandLine(argc, argv);
    Flush();
    return code;
  } catch (const Interrupted& interrupted) {
    std::raise(interrupted.signal);  // Its handler has run once, and so is the default again.
    return ExitCode::kNo;
  } catch (const WorkerFailed& failure) {
    Complain(failure.what());
    return ExitCode::kNo;
  } catch (const Error& error) {
    Complain(error.what());
    return ExitCodeOf(error.code());
  } catch (const std::exception& error) {
    Complain(error.what());
    return ExitCode::kBadInput;
  }
}

}  // namespace
}  // namespace shapecache::cli

int main(int argc, char** argv) {
  shapecache::cli::PrepareProcess();
  return static_cast<int>(shapecache::cli::Run(argc, argv));
}
