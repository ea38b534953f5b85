#include <thread>

#include "client/cli/commands/commands.h"
#include "client/cli/io/json.h"
#include "client/cli/io/output.h"
#include "core/text/printable.h"

namespace shapecache::cli {

ExitCode Health(const CommonOptions& common, std::chrono::milliseconds patience) {
  constexpr std::chrono::milliseconds kRetryPeriod{50};
  const auto give_up = std::chrono::steady_clock::now() + patience;
  for (;; std::this_thread::sleep_for(kRetryPeriod)) {
    const bool last_try = std::chrono::steady_clock::now() >= give_up;
    try {
      Daemon daemon(common.endpoint);
      const bool serving = daemon.IsServing();
      if (!serving && !last_try) continue;
      if (common.json) {
        PrintJson({{"serving", serving}, {"address", daemon.address()}});
      } else {
        Print("{} at {}\n", serving ? "serving" : "not serving", text::Printable(daemon.address()));
      }
      return serving ? ExitCode::kOk : ExitCode::kNo;
    } catch (const Error& error) {
      if (last_try || error.code() == ErrorCode::kInvalidArgument) throw;
    }
  }
}

}  // namespace shapecache::cli
