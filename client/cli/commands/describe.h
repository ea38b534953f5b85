// Formats one shape or TAD pack for the commands' output.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/cli/io/json.h"
#include "client/cli/io/table.h"
#include "core/text/request.h"
#include "shapecache/shape.h"

namespace shapecache::cli {

// Returns "c" or "f".
std::string OrderName(Order order);

// Adds the shape's "words" to `json`, and their decoded fields under the names that key files use.
void AddShape(Json& json, const Shape& shape);

// The details of a pack that are printed in addition to its input shape.
struct PackFacts {
  const text::Request& request;
  std::span<const int64_t> tad_words;
  int64_t count = 0;
};
void AddPack(Json& json, const PackFacts& pack);
void AddPack(std::vector<Row>& rows, const PackFacts& pack);

// Prints a heading, and then one offset per line.
void PrintOffsets(std::span<const int64_t> offsets);
void PrintJsonWithOffsets(const Json& json, std::span<const int64_t> offsets);

}  // namespace shapecache::cli
