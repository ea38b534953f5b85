#include <csignal>
#include <exception>

#include "client/cli/command_line.h"
#include "client/cli/io/interrupt.h"
#include "client/cli/io/output.h"
#include "client/cli/io/process_state.h"
#include "client/cli/replay/worker_group.h"
#include "proto/library_logs.h"

namespace shapecache::cli {
namespace {

ExitCode Run(int argc, const char* const* argv) {
  internal::ForwardLibraryLogs([](bool is_error, std::string_view message) {
    if (is_error) PrintToStderr(message);
  });
  try {
    const ExitCode code = RunCommandLine(argc, argv);
    Flush();
    return code;
  } catch (const Interrupted& interrupted) {
    std::raise(interrupted.signal);  // Its handler has run once, and so is the default again.
    return ExitCode::kNo;
  } catch (const WorkerFailed& failure) {
    PrintToStderr(failure.what());
    return ExitCode::kNo;
  } catch (const Error& error) {
    PrintToStderr(error.what());
    return ExitCodeOf(error.code());
  } catch (const std::exception& error) {
    PrintToStderr(error.what());
    return ExitCode::kBadInput;
  }
}

}  // namespace
}  // namespace shapecache::cli

int main(int argc, char** argv) {
  shapecache::cli::PrepareProcess();
  return static_cast<int>(shapecache::cli::Run(argc, argv));
}
