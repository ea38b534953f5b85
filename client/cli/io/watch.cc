#include "client/cli/io/watch.h"

#include <unistd.h>

#include <thread>

#include "client/cli/io/output.h"
#include "shapecache/error.h"

namespace shapecache::cli {

ExitCode Watch(std::chrono::milliseconds period, bool json, const std::function<ExitCode()>& show) {
  const bool redraw = !json && IsTerminal(STDOUT_FILENO);
  for (bool first = true;; first = false) {
    // This stays in the buffer until there is something to put in the old picture's place.
    if (redraw) Write("\x1b[H\x1b[J");
    if (!redraw && !json && !first) Write("\n");
    try {
      if (const ExitCode code = show(); first && code != ExitCode::kOk) return code;
      Flush();
    } catch (const Error& error) {
      Flush();
      if (first) throw;
      PrintToStderr(error.what());
    }
    std::this_thread::sleep_for(period);
  }
}

}  // namespace shapecache::cli
