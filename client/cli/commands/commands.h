// The commands of the `shapecache` program. Each prints its result and returns the exit code. On
// failure it throws, and main turns the exception into a message and an exit code.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands/shape_arguments.h"
#include "client/cli/exit_code.h"
#include "client/cli/rpc/daemon.h"
#include "client/cli/rpc/endpoint.h"

namespace shapecache::cli {

// The options that every command takes.
struct CommonOptions {
  Endpoint endpoint;
  bool json = false;
};

ExitCode Get(const CommonOptions& common, const ShapeArguments& arguments, bool offsets);
ExitCode Exists(const CommonOptions& common, const ShapeArguments& arguments);
ExitCode Explain(const CommonOptions& common, const ShapeArguments& arguments, bool offsets);

struct ReshapeArguments {
  ShapeArguments from;
  std::optional<std::string> extents;
  std::optional<std::string> order;
};
ExitCode Reshape(const CommonOptions& common, ReshapeArguments arguments);

ExitCode ShowStats(const CommonOptions& common);
// Prints the statistics every `period`, until a signal or an exception ends it.
ExitCode WatchStats(const CommonOptions& common, std::chrono::milliseconds period);
// Reports whether the daemon is serving. If it is not, this keeps trying for up to `patience`.
ExitCode Health(const CommonOptions& common, std::chrono::milliseconds patience);
// Checks whether a worker with this user and environment could use the pool. Returns kNo if it
// finds a fault.
ExitCode Doctor(const CommonOptions& common);

ExitCode Clear(const CommonOptions& common, Cache cache, bool release);
ExitCode Resize(const CommonOptions& common, uint64_t limit);

// The levels of the tree that `dump` prints, starting at the root.
enum class Level { kRank = 1, kDType, kOrder, kExtents, kEntry };

struct DumpOptions {
  ListFilter filter;
  Level max_depth = Level::kEntry;
  size_t max_entries = std::numeric_limits<size_t>::max();
  bool by_size = false;
};
ExitCode Dump(const CommonOptions& common, const DumpOptions& options);

ExitCode ListClients(const CommonOptions& common);
// Prints the entries that one client holds. `client` is its id, its name or its process id.
ExitCode DumpClient(const CommonOptions& common, const std::string& client, DumpOptions options);

// The path "-" means standard input for Import, and standard output for Export.
ExitCode Import(const CommonOptions& common, const std::vector<std::string>& paths);
ExitCode Export(const CommonOptions& common, const std::string& path, const ListFilter& filter);

struct ReplayOptions {
  std::vector<std::string> traces;
  size_t workers = 4;
  uint64_t repeat = 1;
  bool compare_private = false;
  bool skip_sizing = false;
};
ExitCode Replay(const CommonOptions& common, const ReplayOptions& options);

struct RunOptions {
  std::vector<std::string> command;  // Not empty.
  std::optional<uint64_t> memory_limit;
};
// Runs a command with a pool. Returns only if the command could not be started. Otherwise this
// process exits with the command's exit code, or dies of the same signal.
ExitCode RunCommand(const CommonOptions& common, const RunOptions& options);

}  // namespace shapecache::cli
