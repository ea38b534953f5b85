// replay: real workers make a trace's lookups through the client library.
//
// It never starts gRPC, whose threads would make it unsafe to fork the workers.
#include <algorithm>

#include "client/cli/commands/commands.h"
#include "client/cli/io/json_writer.h"
#include "client/cli/io/output.h"
#include "client/cli/io/progress.h"
#include "client/cli/io/table.h"
#include "client/cli/replay/footprint.h"
#include "client/cli/replay/workers.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"

namespace shapecache::cli {
namespace {

using text::FormatByteSize;

struct Report {
  size_t workers = 0;
  uint64_t lookups = 0;
  uint64_t distinct_shapes = 0;
  uint64_t distinct_packs = 0;
  uint64_t private_bytes = 0;  // Of all workers.
  Tally tally;
  Stats pool;
  std::optional<Comparison> comparison;

  [[nodiscard]] uint64_t lookups_per_second() const {
    return static_cast<uint64_t>(static_cast<double>(lookups) / std::max(tally.seconds, 1e-9));
  }
  [[nodiscard]] uint64_t pool_bytes() const { return pool.shapes.bytes + pool.tads.bytes; }
};

double Ratio(uint64_t a, uint64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

void AddComparison(JsonWriter& json, const Comparison& comparison) {
  const Footprint& footprint = comparison.footprint;
  std::optional<double> ratio;
  if (footprint.daemon) ratio = Ratio(footprint.private_workers, *footprint.shared());
  json.Object("pss")
      .Add("shared_bytes", footprint.shared())
      .Add("daemon_bytes", footprint.daemon)
      .Add("shared_workers_bytes", footprint.shared_workers)
      .Add("private_bytes", footprint.private_workers)
      .Add("idle_workers_bytes", comparison.idle_workers)
      .Add("ratio", ratio)
      .Add("break_even_workers", comparison.break_even)
      .Add("fallbacks", footprint.tally.fallbacks)
      .End();
}

void PrintJson(const Report& report) {
  JsonWriter json;
  json.Add("workers", report.workers)
      .Add("lookups", report.lookups)
      .Add("seconds", report.tally.seconds)
      .Add("lookups_per_second", report.lookups_per_second())
      .Add("hits", report.tally.hits)
      .Add("hit_ratio", Ratio(report.tally.hits, report.lookups))
      .Add("fallbacks", report.tally.fallbacks)
      .Add("checked_answers", report.tally.checked)
      .Add("wrong_answers", report.tally.wrong);
  json.Object("distinct")
      .Add("shapes", report.distinct_shapes)
      .Add("tads", report.distinct_packs)
      .End();
  const Stats& pool = report.pool;
  json.Object("shapes").Add("entries", pool.shapes.entries).Add("bytes", pool.shapes.bytes).End();
  json.Object("tads").Add("entries", pool.tads.entries).Add("bytes", pool.tads.bytes).End();
  json.Add("pool_bytes", report.pool_bytes())
      .Add("pool_used_bytes", pool.memory.used_bytes)
      .Add("private_bytes", report.private_bytes);
  if (report.comparison) AddComparison(json, *report.comparison);
  json.End();
}

void PrintVerdict(const Comparison& comparison) {
  const Footprint& footprint = comparison.footprint;
  if (!footprint.daemon) {
    Write(
        "The daemon's PSS cannot be read, so there is no total for the pool.\n"
        "Run this as the daemon's user or as root, in the daemon's PID namespace.\n");
    return;
  }
  const double ratio = Ratio(footprint.private_workers, *footprint.shared());
  Print("The pool takes {:.1f} times {} memory.\n", std::max(ratio, 1 / ratio),
        ratio >= 1 ? "less" : "more");
  if (!comparison.break_even) {
    Write("The daemon costs more than it saves with any number of workers.\n");
  } else if (*comparison.break_even == 1) {
    Write("The daemon saves more than it costs even with one worker.\n");
  } else {
    Print("Below {} workers the daemon costs more than it saves.\n",
          Grouped(*comparison.break_even));
  }
}

void PrintComparison(const Comparison& comparison) {
  const Footprint& footprint = comparison.footprint;
  const auto size = [](std::optional<uint64_t> bytes) {
    return bytes ? FormatByteSize(*bytes) : "unknown";
  };
  Write("\nMemory (PSS) while each worker holds every entry:\n");
  PrintTable({{"", "WORKERS", "DAEMON", "TOTAL"},
              {"with the pool", size(footprint.shared_workers), size(footprint.daemon),
               size(footprint.shared())},
              {"with private caches", size(footprint.private_workers), "-",
               size(footprint.private_workers)},
              {"with no cache", size(comparison.idle_workers), "-", size(comparison.idle_workers)},
              {}},
             {Align::kLeft, Align::kRight});
  PrintVerdict(comparison);
  if (footprint.tally.fallbacks > 0) {
    Print("The pool's figure includes {} that it could not share: see `shapecache stats`.\n",
          Counted(footprint.tally.fallbacks, "private copy", "private copies"));
  }
}

void PrintTables(const Report& report) {
  const Tally& tally = report.tally;
  const Stats& pool = report.pool;
  const auto entries = [](uint64_t shapes, uint64_t packs) {
    return Counted(shapes, "shape", "shapes") + ", " + Counted(packs, "TAD pack", "TAD packs");
  };
  PrintTable({{"workers", Grouped(report.workers)},
              {"lookups", fmt::format("{} in {:.2f} s", Grouped(report.lookups), tally.seconds)},
              {"lookups per second", Grouped(report.lookups_per_second())},
              {"hit ratio", Percent(tally.hits, report.lookups)},
              {"fallbacks", Grouped(tally.fallbacks)},
              {"wrong answers",
               fmt::format("{} of {} checked", Grouped(tally.wrong), Grouped(tally.checked))},
              {"distinct keys", entries(report.distinct_shapes, report.distinct_packs)},
              {"entries in the pool", entries(pool.shapes.entries, pool.tads.entries)},
              {"bytes in the pool",
               fmt::format("{} ({} with its index)", FormatByteSize(report.pool_bytes()),
                           FormatByteSize(pool.memory.used_bytes))},
              {"in private caches",
               fmt::format("{} ({} for each worker)", FormatByteSize(report.private_bytes),
                           FormatByteSize(report.private_bytes / report.workers))}});
  if (report.comparison) PrintComparison(*report.comparison);
}

Tally RunCrew(size_t workers, uint64_t lookups, const Crew::Work& work) {
  Progress progress;
  const auto show = [&](uint64_t steps) {
    progress.Show(
        fmt::format("replaying: {} of {} lookups", Percent(steps, lookups), Grouped(lookups)));
  };
  Crew crew(workers, work);
  crew.Gather(show);
  return crew.Finish(show);
}

}  // namespace

ExitCode Replay(const Common& common, const ReplayOptions& options) {
  if (!common.endpoint.target.empty()) {
    internal::Refuse(
        "replay's workers share the daemon's memory, so --target cannot serve them: "
        "run it on the daemon's host");
  }
  Workload workload = LoadWorkload(options.traces);
  if (options.compare_private) RequireRoomForPrivateCaches(workload, options.workers);
  LocalConnection daemon = ConnectLocally(common.endpoint.runtime_dir);
  daemon.socket = {};
  const auto client_options = [&](size_t index) {
    return ClientOptions{.name = fmt::format("replay-{}", index + 1),
                         .runtime_dir = daemon.runtime_dir,
                         .deadline = common.endpoint.timeout};
  };
  // The workers would do without a daemon. This connection is gone before they could inherit it.
  const auto pool_stats = [&] {
    return Client::Connect({"replay", daemon.runtime_dir, common.endpoint.timeout, /*strict=*/true})
        .Stats();
  };
  pool_stats();

  Report report{.workers = options.workers,
                .lookups = workload.order.size() * options.repeat * options.workers,
                .distinct_shapes = workload.keys.size() - workload.packs,
                .distinct_packs = workload.packs,
                .private_bytes = workload.private_bytes * options.workers};
  report.tally = RunCrew(options.workers, report.lookups, [&](size_t index, Crew::Worker& worker) {
    ReplayLookups(workload, options.repeat, client_options(index), worker);
  });
  report.pool = pool_stats();
  if (options.compare_private) {
    workload.order = std::vector<uint32_t>();  // Keeps it out of the workers' memory.
    report.comparison =
        CompareFootprints(workload.keys, options.workers, daemon.daemon_pid, client_options);
    report.tally.checked += report.comparison->footprint.tally.checked;
    report.tally.wrong += report.comparison->footprint.tally.wrong;
  }
  common.json ? PrintJson(report) : PrintTables(report);
  return report.tally.wrong == 0 ? ExitCode::kOk : ExitCode::kNo;
}

}  // namespace shapecache::cli
