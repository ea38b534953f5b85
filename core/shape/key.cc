#include "core/shape/key.h"

#include <bit>

#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "core/shape/tad_plan.h"

namespace shapecache::internal {
namespace {

void ValidateTadCount(const Key& key) {
  const int64_t count = TadCount(key);
  if (count <= kMaxTadCount) return;
  const std::vector<int64_t> dims = DimsOf(key.axes);
  Refuse("shape ", List{Decode(key.words).extents}, " along ", List{dims}, " has ", count,
         " sub-tensors: the table is over the limit of ", kMaxTadCount, " offsets");
}

void AppendJsonList(Words values, std::string& out) {
  out += '[';
  for (const int64_t value : values) {
    if (out.back() != '[') out += ',';
    out += std::to_string(value);
  }
  out += ']';
}

}  // namespace

Key ShapeKey(RawWords shape) {
  ValidateWords(shape.words());
  return {.words = shape.words()};
}

Key TadKey(RawWords shape, Int64s dims, bool keep_dims) {
  Key key = ShapeKey(shape);
  key.kind = keep_dims ? Kind::kTadKeepDims : Kind::kTad;
  key.axes = NormalizeDims(dims, Decode(key.words).extents);
  ValidateTadCount(key);
  return key;
}

void ValidateKey(const Key& key) {
  if (key.kind != Kind::kShape && !key.is_tad()) {
    Refuse("key kind ", static_cast<int>(key.kind), " is unknown: use 0, 1 or 2");
  }
  ValidateWords(key.words);
  if (!key.is_tad()) {
    if (key.axes != 0) Refuse("a shape's key has the axis set ", key.axes, ": only a TAD has axes");
    return;
  }
  const Words extents = Decode(key.words).extents;
  if (key.axes != 0) {
    ValidateAxis(static_cast<int64_t>(std::bit_width(key.axes)) - 1, extents);
  } else if (!extents.empty()) {
    Refuse("a TAD's key has no axes: the whole array is given by all of them");
  }
  ValidateTadCount(key);
}

std::vector<int64_t> DimsOf(AxisSet axes) {
  std::vector<int64_t> dims;
  dims.reserve(static_cast<size_t>(std::popcount(axes)));
  for (; axes != 0; axes &= axes - 1) dims.push_back(std::countr_zero(axes));
  return dims;
}

std::string FormatKeyLine(const Key& key) {
  std::string line = R"({"words":)";
  AppendJsonList(key.words, line);
  if (key.is_tad()) {
    line += R"(,"dims":)";
    AppendJsonList(DimsOf(key.axes), line);
  }
  line += key.kind == Kind::kTadKeepDims ? R"(,"keep_dims":true})" : "}";
  return line;
}

}  // namespace shapecache::internal
