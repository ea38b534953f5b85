#include "client/cli/commands/describe.h"

#include "client/cli/io/output.h"

namespace shapecache::cli {

std::string OrderName(Order order) { return {static_cast<char>(order)}; }

void AddShape(Json& json, const Shape& shape) {
  json["words"] = shape.words();
  json["dtype"] = DTypeName(shape.dtype());
  json["shape"] = shape.extents();
  json["strides"] = shape.strides();
  json["order"] = OrderName(shape.order());
  json["elements"] = shape.length();
}

void AddPack(Json& json, const PackFacts& pack) {
  json["dims"] = OrNull(pack.request.dims);
  json["keep_dims"] = pack.request.keep_dims;
  json["tad_words"] = pack.tad_words;
  json["count"] = pack.count;
}

void AddPack(std::vector<Row>& rows, const PackFacts& pack) {
  rows.push_back({"dims", List(*pack.request.dims) + (pack.request.keep_dims ? " keep_dims" : "")});
  rows.push_back({"TAD shape", Shape(RawWords(pack.tad_words)).ToString()});
  rows.push_back({"TAD words", List(pack.tad_words)});
  rows.push_back({"count", Grouped(pack.count)});
}

void PrintOffsets(std::span<const int64_t> offsets) {
  Write("offsets\n");
  for (const int64_t offset : offsets) Print("{}\n", offset);
}

void PrintJsonWithOffsets(const Json& json, std::span<const int64_t> offsets) {
  PrintJson(json, "offsets", offsets.size(), [&](size_t i) { return offsets[i]; });
}

}  // namespace shapecache::cli
