#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace shapecache::cli {

using Row = std::vector<std::string>;

enum class Align { kLeft, kRight };

// Prints rows in columns. Columns past the end of `alignment` take its last value. Cells are
// printed as they are, so escape users' text first.
void PrintTable(const std::vector<Row>& rows, const std::vector<Align>& alignment = {Align::kLeft});

}  // namespace shapecache::cli
