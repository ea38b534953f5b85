// explain: what a shape's words mean, and which elements each TAD covers. Needs no daemon.
#include <algorithm>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/describe.h"
#include "client/cli/io/output.h"
#include "core/shape/layout.h"
#include "core/shape/tad_plan.h"
#include "core/text/byte_size.h"

namespace shapecache::cli {
namespace {

using internal::TadPlan;

constexpr int64_t kMaxDrawnElements = 256;
constexpr int64_t kMaxDrawnColumns = 16;
constexpr int64_t kOffsetsShown = 16;

std::string LayoutVerdict(const Shape& shape) {
  const int status = CheckLayout(shape);
  std::string verdict = shape.is_empty()        ? "empty"
                        : shape.is_contiguous() ? "contiguous"
                                                : "not contiguous";
  if ((status & layout_status::kIncorrectStrides) != 0) {
    verdict += "; the strides overlap, or do not grow outwards in this order";
  }
  if ((status & layout_status::kIncorrectEws) != 0) verdict += "; the ews does not fit the strides";
  return verdict;
}

std::vector<Row> DescribeWords(const Shape& shape) {
  const std::string flags = internal::FlagNames(shape.extras());
  return {{"words", List(shape.words())},
          {"rank", std::to_string(shape.rank())},
          {"extents", List(shape.extents())},
          {"strides", List(shape.strides())},
          {"extras", fmt::format("{} = {}{}{}", shape.extras(), DTypeName(shape.dtype()),
                                 flags.empty() ? "" : "|", flags)},
          {"ews", fmt::format("{}{}", shape.ews(), shape.ews() > 0 ? "" : " = none")},
          {"order", fmt::format("{} = {}", shape.words().back(), OrderName(shape.order()))},
          {"elements", fmt::format("{}, spanning {}", Grouped(shape.length()),
                                   Grouped(shape.allocation_length()))},
          {"layout", LayoutVerdict(shape)}};
}

// Without the table, which may take gigabytes.
std::string FirstOffsets(const TadPlan& plan) {
  std::vector<int64_t> offsets(std::min(plan.count, kOffsetsShown));
  for (size_t i = 0; i < offsets.size(); ++i) {
    auto rest = static_cast<int64_t>(i);
    for (auto axis = plan.outer.rbegin(); axis != plan.outer.rend(); ++axis) {
      offsets[i] += rest % axis->extent * axis->stride;
      rest /= axis->extent;
    }
  }
  if (plan.count <= kOffsetsShown) return List(offsets);
  return fmt::format("{} and {} more", List(offsets), Grouped(plan.count - kOffsetsShown));
}

struct Element {
  std::vector<int64_t> index;
  int64_t offset = 0;
  int64_t tad = 0;
};

// The element at `position`, counting with the last axis fastest.
Element Locate(const Shape& shape, internal::AxisSet inside, int64_t position) {
  Element element{.index = std::vector<int64_t>(shape.rank())};
  int64_t tads_per_step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const int64_t extent = shape.extents()[axis];
    element.index[axis] = position % extent;
    position /= extent;
    element.offset += element.index[axis] * shape.strides()[axis];
    if ((inside >> axis & 1) != 0) continue;
    element.tad += element.index[axis] * tads_per_step;
    tads_per_step *= extent;
  }
  return element;
}

// One line for each run of the last axis, and a gap between matrices.
void Draw(const Shape& shape, const internal::Key& key) {
  if (shape.is_scalar() || shape.is_empty()) return;
  const int64_t columns = shape.extents().back();
  if (shape.length() > kMaxDrawnElements || columns > kMaxDrawnColumns) {
    Print("\nNot drawn: that takes at most {} elements, and {} along the last axis.\n",
          kMaxDrawnElements, kMaxDrawnColumns);
    return;
  }
  std::vector<Row> rows;
  for (int64_t start = 0; start < shape.length(); start += columns) {
    std::vector<int64_t> index = Locate(shape, key.axes, start).index;
    index.pop_back();
    if (start > 0 && index.back() == 0) rows.emplace_back();
    std::string label = "[";
    for (const int64_t i : index) label += fmt::format("{}, ", i);
    Row tads;
    Row& row = rows.emplace_back(Row{label + ":]"});
    for (int64_t column = 0; column < columns; ++column) {
      const Element element = Locate(shape, key.axes, start + column);
      row.push_back(std::to_string(element.offset));
      tads.push_back(fmt::format("#{}", element.tad));
    }
    if (!key.is_tad()) continue;
    row.emplace_back("|");
    row.insert(row.end(), tads.begin(), tads.end());
  }
  Print("\nEach element's offset{}:\n", key.is_tad() ? ", and the TAD that covers it" : "");
  PrintTable(rows, {Align::kLeft, Align::kRight});
}

void AddLayout(Json& json, const Shape& shape) {
  json["rank"] = shape.rank();
  json["extras"] = shape.extras();
  json["flags"] = internal::FlagNames(shape.extras());
  json["ews"] = shape.ews();
  json["allocation_length"] = shape.allocation_length();
  json["empty"] = shape.is_empty();
  json["contiguous"] = shape.is_contiguous();
  json["layout_status"] = CheckLayout(shape);
}

}  // namespace

ExitCode Explain(const CommonOptions& common, const ShapeArguments& arguments, bool offsets) {
  const text::Request request = ParseRequest(arguments);
  const internal::Key key = request.key();
  const Shape shape(request.shape());
  const std::string id = internal::IdOf(key).ToString();
  const TadPlan plan = key.is_tad() ? internal::PlanTad(key) : TadPlan();
  std::vector<int64_t> table(offsets ? plan.count : 0);
  if (offsets) internal::FillOffsets(plan.outer, table);
  // Before any output, since it throws for a shape that spans 2^63 elements.
  std::vector<Row> rows = DescribeWords(shape);

  if (common.json) {
    Json json = {{"id", id}};
    AddShape(json, shape);
    AddLayout(json, shape);
    if (key.is_tad()) AddPack(json, {request, plan.words, plan.count});
    offsets ? PrintJsonWithOffsets(json, table) : PrintJson(json);
    return ExitCode::kOk;
  }
  if (key.is_tad()) {
    AddPack(rows, {request, plan.words, plan.count});
    rows.push_back({"table", text::FormatByteSize(plan.count * sizeof(int64_t))});
    if (!offsets) rows.push_back({"offsets", FirstOffsets(plan)});
  }
  rows.push_back({"id", id});
  PrintTable(rows);
  offsets ? PrintOffsets(table) : Draw(shape, key);
  return ExitCode::kOk;
}

}  // namespace shapecache::cli
