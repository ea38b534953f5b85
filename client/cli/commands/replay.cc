// replay: real workers make a trace's lookups through the client library.
//
// It never starts gRPC, whose threads would make it unsafe to fork the workers.
#include "client/cli/commands/commands.h"
#include "client/cli/io/output.h"
#include "client/cli/io/progress.h"
#include "client/cli/replay/footprint.h"
#include "client/cli/replay/report.h"
#include "client/cli/replay/workers.h"
#include "core/shape/refuse.h"
#include "shapecache/client.h"

namespace shapecache::cli {
namespace {

// Throws if no daemon answers. The connection is gone before a worker could inherit it.
Stats PoolStats(const Endpoint& endpoint) {
  return Client::Connect({.name = "replay",
                          .runtime_dir = endpoint.runtime_dir,
                          .deadline = endpoint.timeout,
                          .strict = true})
      .Stats();
}

Report ReplayWorkload(const Workload& workload, const ReplayOptions& options,
                      const Endpoint& endpoint) {
  Report report{.workers = options.workers,
                .lookups = workload.order.size() * options.repeat * options.workers,
                .distinct_shapes = workload.keys.size() - workload.packs,
                .distinct_packs = workload.packs,
                .private_bytes = workload.private_bytes * options.workers};
  Progress progress;
  const auto show = [&](uint64_t steps) {
    progress.Show(fmt::format("replaying: {} of {} lookups", Percent(steps, report.lookups),
                              Grouped(report.lookups)));
  };
  WorkerGroup group(options.workers, [&](WorkerGroup::Worker& worker) {
    ReplayLookups(workload, options.repeat, endpoint, worker);
  });
  group.WaitUntilAllAtGate(show);
  report.tally = group.Finish(show);
  return report;
}

}  // namespace

ExitCode Replay(const CommonOptions& common, const ReplayOptions& options) {
  Endpoint endpoint = common.endpoint;
  if (!endpoint.target.empty()) {
    internal::Refuse(
        "replay's workers share the daemon's memory, so --target cannot serve them: run it on the "
        "daemon's host");
  }
  Workload workload = LoadWorkload(options.traces);
  if (options.compare_private) RequireRoomForPrivateCaches(workload, options.workers);
  // Workers would do without a daemon, so make sure of one first.
  endpoint.runtime_dir = ConnectLocally(endpoint.runtime_dir).runtime_dir;
  PoolStats(endpoint);

  Report report = ReplayWorkload(workload, options, endpoint);
  try {
    report.pool = PoolStats(endpoint);
  } catch (const Error& error) {
    PrintToStderr(error.what());  // What the workers found is still worth printing.
  }
  try {
    if (report.pool && !options.skip_sizing) report.sizing = MeasureSizing(workload, endpoint);
  } catch (const Error& error) {
    PrintToStderr(fmt::format("there is no recommended limit: {}", error.what()));
  }
  if (report.pool && options.compare_private) {
    workload.order = std::vector<uint32_t>();  // Keeps it out of the workers' memory.
    report.comparison = CompareFootprints(workload.keys, options.workers, endpoint);
    report.tally.checked += report.comparison->footprint.tally.checked;
    report.tally.wrong += report.comparison->footprint.tally.wrong;
  }
  PrintReport(report, common.json);
  if (report.tally.wrong > 0) return ExitCode::kNo;
  return report.pool ? ExitCode::kOk : ExitCode::kNoDaemon;
}

}  // namespace shapecache::cli
