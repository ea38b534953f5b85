// export: streams the pool's keys out as a key file.
#include <unistd.h>

#include <functional>

#include "client/cli/commands/commands.h"
#include "client/cli/io/interrupt.h"
#include "client/cli/io/json.h"
#include "client/cli/io/output.h"
#include "client/cli/io/progress.h"
#include "core/text/key_file.h"
#include "core/text/output_file.h"
#include "core/text/printable.h"

namespace shapecache::cli {
namespace {

// Returns the number of keys.
uint64_t WriteKeys(Daemon& daemon, const ListFilter& filter, bool show_progress,
                   const std::function<void(std::string_view)>& write) {
  Progress progress;
  uint64_t count = 0;
  daemon.List(filter, [&](std::span<Entry> page) {
    ThrowIfInterrupted();
    for (const Entry& entry : page) write(text::FormatKeyLine(entry.key()) + '\n');
    count += page.size();
    if (show_progress) progress.Show(fmt::format("exporting: {} keys", Grouped(count)));
  });
  return count;
}

}  // namespace

ExitCode Export(const CommonOptions& common, const std::string& path, const ListFilter& filter) {
  Daemon daemon(common.endpoint);
  if (path == "-" || path == "/dev/stdout") {
    WriteKeys(daemon, filter, /*show_progress=*/isatty(STDOUT_FILENO) == 0, Write);
    return ExitCode::kOk;
  }
  DeferInterrupts();  // So that no draft is left behind.
  text::OutputFile file(path);
  const uint64_t count = WriteKeys(daemon, filter, /*show_progress=*/true,
                                   [&](std::string_view line) { file.Write(line); });
  file.Commit();
  if (common.json) {
    PrintJson({{"exported", count}, {"path", path}});
  } else {
    Print("Exported {} to {}.\n", Counted(count, "key", "keys"), text::Printable(path));
  }
  return ExitCode::kOk;
}

}  // namespace shapecache::cli
