#include "tests/support/cases.h"

#include <filesystem>
#include <type_traits>

#include <nlohmann/json.hpp>

#include "core/shape/refuse.h"
#include "core/text/key_file.h"
#include "core/text/line_reader.h"

namespace shapecache::test {
namespace {

using internal::Concat;
using internal::List;
using nlohmann::json;

template <typename T>
void Read(const json& object, const char* name, T& out) {
  if (!object.contains(name)) return;
  if constexpr (std::is_same_v<T, DType>) {
    out = ParseDType(object[name].get<std::string>());
  } else if constexpr (std::is_same_v<T, Order>) {
    out = ParseOrder(object[name].get<std::string>());
  } else {
    object[name].get_to(out);
  }
}

template <typename T>
void Read(const json& object, const char* name, std::optional<T>& out) {
  if (object.contains(name)) Read(object, name, out.emplace());
}

Case ReadInput(const json& object) {
  Case test;
  Read(object, "words", test.words);
  Read(object, "dtype", test.dtype);
  Read(object, "shape", test.extents);
  Read(object, "strides", test.strides);
  Read(object, "order", test.order);
  Read(object, "dims", test.dims);
  Read(object, "keep_dims", test.keep_dims);
  Read(object, "new_shape", test.new_extents);
  Read(object, "new_order", test.new_order);
  Read(object, "paddings", test.paddings);
  if (object.contains("dims")) test.op = Case::Op::kTad;
  if (object.contains("new_shape")) test.op = Case::Op::kReshape;
  if (object.contains("paddings")) test.op = Case::Op::kPadded;
  return test;
}

Expected ReadExpected(const json& object) {
  Expected expected;
  Read(object, "refused", expected.refused);
  Read(object, "words", expected.words);
  Read(object, "shape", expected.extents);
  Read(object, "tad_shape", expected.extents);
  Read(object, "strides", expected.strides);
  Read(object, "tad_strides", expected.strides);
  Read(object, "dtype", expected.dtype);
  Read(object, "order", expected.order);
  Read(object, "empty", expected.empty);
  Read(object, "count", expected.count);
  Read(object, "offsets", expected.offsets);
  Read(object, "needs_copy", expected.needs_copy);
  Read(object, "alloc_length", expected.allocation_length);
  if (object.contains("last_offset")) {
    expected.offsets_at[expected.count.value() - 1] = object["last_offset"];
  }
  return expected;
}

Case ReadEdge(const json& line) {
  Case test = ReadInput(line.at("key"));
  test.key_line = line.at("key").dump();
  test.expected = ReadExpected(line);
  return test;
}

Case ReadLibnd4j(const json& line) {
  Case test = ReadInput(line);
  test.expected = ReadExpected(line.at("expect"));
  test.expected.words = test.words;  // Raw words come back as given.
  Read(line, "tad_words", test.expected.words);
  const json offsets_at = line.value("offsets_at", json::object());
  for (const auto& item : offsets_at.items()) {
    test.expected.offsets_at[std::stoll(item.key())] = item.value();
  }
  return test;
}

Case ReadTorch(const json& line) {
  Case test = ReadInput(line);
  test.new_order = Order::kC;
  test.expected.needs_copy = !line.at("view").get<bool>();
  Read(line, "new_strides", test.expected.long_strides);
  return test;
}

std::vector<Case> Load(const std::filesystem::path& path, Case (*read)(const json&)) {
  std::vector<Case> cases;
  text::LineReader lines(path, text::kMaxLineBytes);
  while (const std::optional<std::string_view> line = lines.Next()) {
    cases.push_back(read(json::parse(*line)));
    cases.back().name = Concat(path.filename().string(), ':', lines.number());
  }
  return cases;
}

// What the message for each recorded reason must contain.
std::string CauseOf(const std::string& reason) {
  const std::map<std::string, std::string> causes = {
      {"axis out of range", "is out of range for shape"},
      {"element count overflows", "overflows"},
      {"table over the limit", "over the limit"},
      {"two dtypes", "several dtypes"},
      {"too short", "needs a length"},
      {"rank past 32 bits", "rank 4294967297"},
  };
  return causes.contains(reason) ? causes.at(reason) : reason;
}

// Collects differences.
class Report {
 public:
  template <typename T>
  void Compare(std::string_view what, const std::optional<T>& expected, const T& actual) {
    if (!expected || *expected == actual) return;
    if constexpr (std::is_same_v<T, Integers>) {
      text_ += Concat(' ', what, ": ", List{actual}, ", not ", List{*expected}, ';');
    } else {
      text_ += Concat(' ', what, ": ", actual, ", not ", *expected, ';');
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void CompareShape(const Expected& expected, const Integers& words, Report& report) {
  const Shape shape{RawWords(words)};
  Integers strides(shape.strides().begin(), shape.strides().end());
  report.Compare("words", expected.words, words);
  report.Compare("extents", expected.extents, {shape.extents().begin(), shape.extents().end()});
  report.Compare("strides", expected.strides, strides);
  report.Compare("dtype", expected.dtype, shape.dtype());
  report.Compare("order", expected.order, shape.order());
  report.Compare("empty", expected.empty, shape.is_empty());
  if (!expected.long_strides) return;
  for (size_t axis = 0; axis < std::min(strides.size(), expected.long_strides->size()); ++axis) {
    if (shape.extents()[axis] == 1) strides[axis] = (*expected.long_strides)[axis];
  }
  report.Compare("strides", expected.long_strides, strides);
}

void CompareTable(const Expected& expected, const Answer& answer, Report& report) {
  report.Compare("count", expected.count, answer.count);
  const Integers offsets = answer.offsets && expected.offsets ? *answer.offsets : Integers();
  report.Compare("offsets", expected.offsets, offsets);
  if (!answer.offsets) return;
  report.Compare<int64_t>("table length", answer.count, std::ssize(*answer.offsets));
  for (const auto& [index, offset] : expected.offsets_at) {
    report.Compare<int64_t>(Concat("offset ", index), offset, answer.offsets->at(index));
  }
}

}  // namespace

Integers Case::InputWords() const {
  if (words) return *words;
  const Shape shape = strides ? Shape::Strided(dtype, extents, *strides, order)
                              : Shape::Dense(dtype, extents, order.value_or(Order::kC));
  return {shape.words().begin(), shape.words().end()};
}

std::vector<Case> EdgeCases() {
  return Load(SHAPECACHE_SOURCE_DIR "/tests/data/cases/edges.jsonl", ReadEdge);
}

std::optional<std::vector<Case>> Libnd4jCases() {
  const char* path = SHAPECACHE_SOURCE_DIR "/../shared/cases/libnd4j-tests.jsonl";
  if (!std::filesystem::exists(path)) return std::nullopt;
  return Load(path, ReadLibnd4j);
}

std::vector<Case> TorchReshapeCases() {
  return Load(SHAPECACHE_SOURCE_DIR "/tests/data/cases/torch-reshapes.jsonl.gz", ReadTorch);
}

std::string Mismatch(const Case& test, const Answer& answer) {
  const Expected& expected = test.expected;
  if (expected.refused) {
    if (answer.refusal.value_or("").find(CauseOf(*expected.refused)) != std::string::npos) {
      return "";
    }
    return Concat(test.name, ": expected the refusal \"", *expected.refused, "\", got ",
                  answer.refusal.value_or("an answer"));
  }
  if (answer.refusal) return Concat(test.name, ": refused: ", *answer.refusal);
  Report report;
  CompareShape(expected, answer.words, report);
  if (test.op == Case::Op::kTad) CompareTable(expected, answer, report);
  report.Compare("needs_copy", expected.needs_copy, answer.needs_copy);
  report.Compare("allocation length", expected.allocation_length, answer.allocation_length);
  return report.text().empty() ? "" : Concat(test.name, ':', report.text());
}

}  // namespace shapecache::test
