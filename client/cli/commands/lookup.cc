// get, exists and reshape: one request to the pool.
#include <utility>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/describe.h"
#include "client/cli/io/output.h"
#include "core/shape/refuse.h"
#include "core/text/parse.h"

namespace shapecache::cli {
namespace {

std::vector<Row> Describe(const Interned& entry, const Shape& shape) {
  return {{"id", entry.id},
          {"created", entry.created ? "yes" : "no"},
          {"shape", shape.ToString()},
          {"words", List(shape.words())}};
}

}  // namespace

ExitCode Get(const CommonOptions& common, const ShapeArguments& arguments, bool offsets) {
  const text::Request request = ParseRequest(arguments);
  Daemon daemon(common.endpoint);
  const Interned entry = daemon.GetOrCreate(request);
  const auto table = offsets ? daemon.Offsets(request, entry.count) : std::vector<int64_t>();
  const std::vector<int64_t>& words = request.dims ? request.words : entry.words;
  if (common.json) {
    Json json = {{"id", entry.id}, {"created", entry.created}, {"words", words}};
    if (request.dims) AddPack(json, {request, entry.words, entry.count});
    offsets ? PrintJsonWithOffsets(json, table) : PrintJson(json);
  } else {
    std::vector<Row> rows = Describe(entry, Shape(RawWords(words)));
    if (request.dims) AddPack(rows, {request, entry.words, entry.count});
    PrintTable(rows);
    if (offsets) PrintOffsets(table);
  }
  return ExitCode::kOk;
}

ExitCode Exists(const CommonOptions& common, const ShapeArguments& arguments) {
  const text::Request request = ParseRequest(arguments);
  const bool exists = Daemon(common.endpoint).Exists(request);
  if (common.json) {
    PrintJson({{"exists", exists}, {"id", internal::IdOf(request.key()).ToString()}});
  } else {
    Write(exists ? "yes\n" : "no\n");
  }
  return exists ? ExitCode::kOk : ExitCode::kNo;
}

ExitCode Reshape(const CommonOptions& common, ReshapeArguments arguments) {
  // Beside --words, the one positional argument is the new extents.
  if (arguments.from.words && !arguments.extents) {
    std::swap(arguments.extents, arguments.from.shape);
  }
  if (!arguments.extents) internal::Refuse("give the new extents, as in: reshape 2x3x4 6x4");
  const text::Request request = ParseRequest(arguments.from);
  const Shape from(request.shape());
  const std::vector<int64_t> extents = text::ParseIntegers(*arguments.extents);
  std::optional<Order> order;
  // An order that we infer from strides says nothing of the sequence that the user means.
  if (!StatesOrder(arguments.from)) order = Order::kC;
  if (arguments.order) order = ParseOrder(*arguments.order);

  const Interned entry = Daemon(common.endpoint).Reshape(from, extents, order);
  const Shape shape{RawWords(entry.words)};
  if (common.json) {
    Json json = {{"id", entry.id}, {"created", entry.created}, {"needs_copy", entry.needs_copy}};
    AddShape(json, shape);
    PrintJson(json);
  } else {
    std::vector<Row> rows = Describe(entry, shape);
    rows.push_back({"needs copy", entry.needs_copy ? "yes" : "no"});
    PrintTable(rows);
  }
  return ExitCode::kOk;
}

}  // namespace shapecache::cli
