#include "client/cli/commands/describe.h"

#include "client/cli/io/output.h"

namespace shapecache::cli {

std::string OrderName(Order order) { return {static_cast<char>(order)}; }

void AddShape(JsonWriter& json, const Shape& shape) {
  json.Add("words", shape.words())
      .Add("dtype", DTypeName(shape.dtype()))
      .Add("shape", shape.extents())
      .Add("strides", shape.strides())
      .Add("order", OrderName(shape.order()))
      .Add("elements", shape.length());
}

void AddPack(JsonWriter& json, const PackFacts& pack) {
  json.Add("dims", pack.request.dims)
      .Add("keep_dims", pack.request.keep_dims)
      .Add("tad_words", pack.tad_words)
      .Add("count", pack.count);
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

}  // namespace shapecache::cli
