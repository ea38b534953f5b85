// clear and resize: the commands for the daemon's own user.
#include "client/cli/commands/commands.h"
#include "client/cli/io/json.h"
#include "client/cli/io/output.h"
#include "client/cli/io/table.h"
#include "core/text/byte_size.h"

namespace shapecache::cli {
namespace {

using text::FormatByteSize;

Json ToJson(const Resized& resized) {
  const auto describe = [](const Resized::Pool& pool) -> Json {
    return {{"limit_bytes", pool.limit_bytes},
            {"entries", pool.entries},
            {"resident_bytes", pool.resident_bytes}};
  };
  return {{"before", describe(resized.before)}, {"after", describe(resized.after)}};
}

void PrintPools(const Resized& resized) {
  const auto row = [](const char* name, const Resized::Pool& pool) {
    return Row{name, FormatByteSize(pool.limit_bytes), Grouped(pool.entries),
               FormatByteSize(pool.resident_bytes)};
  };
  PrintTable({{"", "LIMIT", "ENTRIES", "RESIDENT"},
              row("old pool", resized.before),
              row("new pool", resized.after)},
             {Align::kLeft, Align::kRight});
  Write(
      "\nThe old pool's memory returns to the host once its workers have moved on.\n"
      "`shapecache clients` shows who keeps it.\n");
}

}  // namespace

ExitCode Resize(const CommonOptions& common, uint64_t limit) {
  const Resized resized = Daemon(common.endpoint).Resize(limit);
  if (common.json) {
    PrintJson(ToJson(resized));
  } else {
    PrintPools(resized);
    Write("The new limit lasts until the daemon ends: change its --memory-limit too.\n");
  }
  return ExitCode::kOk;
}

ExitCode Clear(const CommonOptions& common, Cache cache, bool release) {
  const auto [shapes, tads, released] = Daemon(common.endpoint).Clear(cache, release);
  if (common.json) {
    Json json = {{"shapes", {{"dropped", shapes.dropped}, {"kept", shapes.kept}}},
                 {"tads", {{"dropped", tads.dropped}, {"kept", tads.kept}}}};
    if (released) json["release"] = ToJson(*released);
    PrintJson(json);
    return ExitCode::kOk;
  }
  std::vector<Row> rows = {{"", "DROPPED", "KEPT"}};
  if (cache != Cache::kTads) {
    rows.push_back({"shapes", Grouped(shapes.dropped), Grouped(shapes.kept)});
  }
  if (cache != Cache::kShapes) rows.push_back({"TADs", Grouped(tads.dropped), Grouped(tads.kept)});
  PrintTable(rows, {Align::kLeft, Align::kRight});
  if (released) {
    Write("\n");
    PrintPools(*released);
  } else if (shapes.kept + tads.kept > 0) {
    Write(
        "\nWhat a worker holds stays, and so does the shape of a pack that stays.\n"
        "`shapecache clients` shows who holds what.\n");
  }
  return ExitCode::kOk;
}

}  // namespace shapecache::cli
