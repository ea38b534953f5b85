#include "client/cli/io/table.h"

#include <algorithm>

#include "client/cli/io/output.h"

namespace shapecache::cli {

void PrintTable(const std::vector<Row>& rows, const std::vector<Align>& alignment) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += alignment[std::min(i, alignment.size() - 1)] == Align::kLeft
                  ? fmt::format("{:<{}}  ", row[i], widths[i])
                  : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    Print("{}\n", line);
  }
}

}  // namespace shapecache::cli
