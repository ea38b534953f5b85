#include "client/cli/replay/report.h"

#include <algorithm>
#include <string>
#include <vector>

#include "client/cli/io/json.h"
#include "client/cli/io/output.h"
#include "client/cli/io/table.h"
#include "core/text/byte_size.h"

namespace shapecache::cli {
namespace {

using text::FormatByteSize;

uint64_t LookupsPerSecond(const Report& report) {
  return static_cast<uint64_t>(static_cast<double>(report.lookups) /
                               std::max(report.tally.seconds, 1e-9));
}

uint64_t Payload(const Stats& pool) { return pool.shapes.bytes + pool.tads.bytes; }

double Ratio(uint64_t a, uint64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

Json ToJson(const Comparison& comparison) {
  const Footprint& footprint = comparison.footprint;
  std::optional<double> ratio;
  if (footprint.daemon) ratio = Ratio(footprint.private_workers, *footprint.shared());
  return {{"shared_bytes", OrNull(footprint.shared())},
          {"daemon_bytes", OrNull(footprint.daemon)},
          {"shared_workers_bytes", footprint.shared_workers},
          {"private_bytes", footprint.private_workers},
          {"idle_workers_bytes", comparison.idle_workers},
          {"ratio", OrNull(ratio)},
          {"break_even_workers", OrNull(comparison.break_even)},
          {"fallbacks", footprint.tally.fallbacks}};
}

Json ToJson(const Sizing& sizing) {
  Json trials = Json::array();
  for (const Trial& trial : sizing.trials) {
    trials.push_back(
        {{"limit_bytes", trial.limit}, {"hit_ratio", Ratio(trial.hits, trial.lookups)}});
  }
  return {{"recommended_limit_bytes", OrNull(sizing.recommended)}, {"trials", trials}};
}

Json ToJson(const Report& report) {
  Json json = {{"workers", report.workers},
               {"lookups", report.lookups},
               {"seconds", report.tally.seconds},
               {"lookups_per_second", LookupsPerSecond(report)},
               {"hits", report.tally.hits},
               {"hit_ratio", Ratio(report.tally.hits, report.lookups)},
               {"fallbacks", report.tally.fallbacks},
               {"checked_answers", report.tally.checked},
               {"wrong_answers", report.tally.wrong},
               {"distinct", {{"shapes", report.distinct_shapes}, {"tads", report.distinct_packs}}},
               {"private_bytes", report.private_bytes}};
  if (const std::optional<Stats>& pool = report.pool) {
    json["shapes"] = {{"entries", pool->shapes.entries}, {"bytes", pool->shapes.bytes}};
    json["tads"] = {{"entries", pool->tads.entries}, {"bytes", pool->tads.bytes}};
    json["pool_bytes"] = Payload(*pool);
    json["pool_used_bytes"] = pool->memory.used_bytes;
  }
  if (report.sizing) json["sizing"] = ToJson(*report.sizing);
  if (report.comparison) json["pss"] = ToJson(*report.comparison);
  return json;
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

void PrintSizing(const Sizing& sizing) {
  std::vector<Row> rows = {{}, {"LIMIT", "HIT RATIO ONCE WARM"}};
  for (const Trial& trial : sizing.trials) {
    rows.push_back({FormatByteSize(trial.limit), Percent(trial.hits, trial.lookups)});
  }
  PrintTable(rows, {Align::kRight});
  if (!sizing.recommended) {
    return Write("\nNo pool is large enough for all the keys of these traces.\n");
  }
  std::string limit = FormatByteSize(*sizing.recommended);
  std::erase(limit, ' ');
  Print("\nRecommended for these traces: --memory-limit {}\n", limit);
}

void PrintTables(const Report& report) {
  const Tally& tally = report.tally;
  const auto entries = [](uint64_t shapes, uint64_t packs) {
    return Counted(shapes, "shape", "shapes") + ", " + Counted(packs, "TAD pack", "TAD packs");
  };
  std::vector<Row> rows = {
      {"workers", Grouped(report.workers)},
      {"lookups", fmt::format("{} in {:.2f} s", Grouped(report.lookups), tally.seconds)},
      {"lookups per second", Grouped(LookupsPerSecond(report))},
      {"hit ratio", Percent(tally.hits, report.lookups)},
      {"fallbacks", Grouped(tally.fallbacks)},
      {"wrong answers",
       fmt::format("{} of {} checked", Grouped(tally.wrong), Grouped(tally.checked))},
      {"distinct keys", entries(report.distinct_shapes, report.distinct_packs)}};
  if (const std::optional<Stats>& pool = report.pool) {
    rows.push_back({"entries in the pool", entries(pool->shapes.entries, pool->tads.entries)});
    rows.push_back(
        {"bytes in the pool", fmt::format("{} ({} with its index)", FormatByteSize(Payload(*pool)),
                                          FormatByteSize(pool->memory.used_bytes))});
  }
  rows.push_back({"in private caches",
                  fmt::format("{} ({} for each worker)", FormatByteSize(report.private_bytes),
                              FormatByteSize(report.private_bytes / report.workers))});
  PrintTable(rows);
  if (report.sizing) PrintSizing(*report.sizing);
  if (report.comparison) PrintComparison(*report.comparison);
}

}  // namespace

void PrintReport(const Report& report, bool json) {
  json ? PrintJson(ToJson(report)) : PrintTables(report);
}

}  // namespace shapecache::cli
