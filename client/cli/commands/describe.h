// How commands show one shape or pack.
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

// "c" or "f"
std::string OrderName(Order order);

// Adds "words", and what they say under the names that key files use.
void AddShape(Json& json, const Shape& shape);

// What a pack has beyond the shape that was split.
struct PackFacts {
  const text::Request& request;
  std::span<const int64_t> tad_words;
  int64_t count = 0;
};
void AddPack(Json& json, const PackFacts& pack);
void AddPack(std::vector<Row>& rows, const PackFacts& pack);

// Under a heading, one to a line.
void PrintOffsets(std::span<const int64_t> offsets);
void PrintJsonWithOffsets(const Json& json, std::span<const int64_t> offsets);

}  // namespace shapecache::cli
