#include "client/cli/commands/commands.h"
#include "client/cli/io/json_writer.h"
#include "client/cli/io/output.h"
#include "client/cli/io/table.h"

namespace shapecache::cli {

ExitCode Clear(const Common& common, Cache cache) {
  const auto [shapes, tads] = Daemon(common.endpoint).Clear(cache);
  if (common.json) {
    JsonWriter json;
    json.Object("shapes").Add("dropped", shapes.dropped).Add("kept", shapes.kept).End();
    json.Object("tads").Add("dropped", tads.dropped).Add("kept", tads.kept).End();
    json.End();
    return ExitCode::kOk;
  }
  std::vector<Row> rows = {{"", "DROPPED", "KEPT"}};
  if (cache != Cache::kTads) {
    rows.push_back({"shapes", Grouped(shapes.dropped), Grouped(shapes.kept)});
  }
  if (cache != Cache::kShapes) rows.push_back({"TADs", Grouped(tads.dropped), Grouped(tads.kept)});
  PrintTable(rows, {Align::kLeft, Align::kRight});
  if (shapes.kept + tads.kept > 0) {
    Write(
        "\nWhat a worker holds stays, and so does the shape of a pack that stays.\n"
        "`shapecache clients` shows who holds what.\n");
  }
  return ExitCode::kOk;
}

}  // namespace shapecache::cli
