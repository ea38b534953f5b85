// One line of a key file. The JSON is read as events: no tree is built, extra fields cost no
// memory, and a field that is given twice is noticed.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include <nlohmann/json.hpp>

#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "core/text/ascii.h"
#include "core/text/key_file.h"
#include "core/text/parse.h"
#include "core/text/shape_options.h"
#include "shapecache/shape.h"

namespace shapecache::text {
namespace {

using internal::Quoted;
using internal::Refuse;
using Integers = std::optional<std::vector<int64_t>>;

// Null is the same as absent.
struct Fields : ShapeOptions {
  Integers words;
  Integers shape;
  Integers dims;
  bool keep_dims = false;
};

enum class Type { kIntegers, kDType, kOrder, kFlag };

struct Field {
  std::string_view name;
  Type type;
  Integers Fields::*integers = nullptr;
};

constexpr auto kFields = std::to_array<Field>({
    {"words", Type::kIntegers, &Fields::words},
    {"shape", Type::kIntegers, &Fields::shape},
    {"strides", Type::kIntegers, &Fields::strides},
    {"dims", Type::kIntegers, &Fields::dims},
    {"dtype", Type::kDType},
    {"order", Type::kOrder},
    {"keep_dims", Type::kFlag},
});

// Returns null for an extra field.
const Field* FindField(std::string_view name) {
  // As protobuf's JSON, NumPy and PyTorch spell it. Ignoring these would give another pack.
  if (name == "keepDims" || name == "keepdims" || name == "keepdim") name = "keep_dims";
  const auto* field = std::ranges::find(kFields, name, &Field::name);
  return field == kFields.end() ? nullptr : field;
}

// Whether `line`, which starts with a bracket, goes on with an object or with nothing.
bool OpensArrayOfObjects(std::string_view line) {
  const std::string_view rest = Trim(line.substr(line.find('[') + 1));
  return rest.empty() || rest.starts_with('{');
}

class FieldReader final : public nlohmann::json::json_sax_t {
 public:
  FieldReader(std::string_view line, Fields& fields) : line_(line), fields_(fields) {}

  bool start_object(size_t /*size*/) override {
    if (depth_++ > 0 && field_ != nullptr) RefuseValue("an object");
    return true;
  }
  bool end_object() override { return --depth_ >= 0; }

  bool start_array(size_t /*size*/) override {
    if (depth_ == 0 && OpensArrayOfObjects(line_)) {
      Refuse(
          "this is a JSON array, not JSON Lines: write one JSON object a line, as `jq -c '.[]'` "
          "does");
    }
    if (Wanted()) {
      if (field_->type != Type::kIntegers || InList()) RefuseValue("a list");
      (fields_.*field_->integers).emplace().reserve(kUsualLength);
    }
    ++depth_;
    return true;
  }
  bool end_array() override { return --depth_ >= 0; }

  bool key(string_t& name) override {
    if (depth_ > 1) return true;
    field_ = FindField(name);
    if (field_ != nullptr && std::exchange(seen_[field_ - kFields.data()], true)) {
      Refuse("\"", field_->name, "\" is given twice");
    }
    return true;
  }

  bool null() override {
    if (Wanted() && InList()) RefuseValue("null");
    return true;
  }

  bool boolean(bool value) override {
    if (!Wanted()) return true;
    if (field_->type != Type::kFlag) RefuseValue(value ? "true" : "false");
    fields_.keep_dims = value;
    return true;
  }

  bool number_integer(int64_t value) override {
    if (!Wanted()) return true;
    if (field_->type == Type::kIntegers) {
      Integers& integers = fields_.*field_->integers;
      (integers ? *integers : integers.emplace()).push_back(value);
    } else if (field_->type == Type::kOrder) {
      fields_.order = ParseOrder(std::to_string(value));
    } else if (field_->type == Type::kFlag && (value == 0 || value == 1)) {
      fields_.keep_dims = value == 1;
    } else {
      RefuseValue(std::to_string(value));
    }
    return true;
  }

  bool number_unsigned(uint64_t value) override {
    if (!Wanted()) return true;
    if (!std::in_range<int64_t>(value)) RefuseValue(std::to_string(value));
    return number_integer(static_cast<int64_t>(value));
  }

  // Some writers give 3 as 3.0. From 2^53 on, digits may have been lost.
  bool number_float(double value, const string_t& text) override {
    if (!Wanted()) return true;
    if (std::abs(value) >= 0x1p53 || value != std::trunc(value)) RefuseValue(Quoted{text});
    return number_integer(static_cast<int64_t>(value));
  }

  bool string(string_t& value) override {
    if (!Wanted()) return true;
    if (field_->type == Type::kFlag) RefuseValue(Quoted{value});
    if (field_->type == Type::kDType) fields_.dtype = ParseDType(value);
    if (field_->type == Type::kOrder) fields_.order = ParseOrder(value);
    if (field_->type != Type::kIntegers) return true;
    // "2x3" for a whole list, or "2" in one: protobuf's JSON quotes every int64.
    std::vector<int64_t> integers = ParseIntegers(value);
    if (InList()) {
      if (integers.size() != 1) RefuseValue(Quoted{value});
      return number_integer(integers[0]);
    }
    fields_.*field_->integers = std::move(integers);
    return true;
  }

  bool binary(binary_t& /*value*/) override { return false; }  // JSON text has none.

  bool parse_error(size_t column, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    if (depth_ == 0 && Trim(line_.substr(0, column)).find('\r') != std::string_view::npos) {
      Refuse(
          "the lines end in CR alone, which JSON Lines does not allow: save them with LF or CRLF");
    }
    // The library's message starts with its own line number, which is always 1.
    std::string_view cause = error.what();
    if (const size_t dash = cause.find(" - "); dash != std::string_view::npos) {
      cause.remove_prefix(dash + 3);
    }
    constexpr size_t kMaxCause = 160;
    Refuse("not valid JSON at column ", column, ": ", cause.substr(0, kMaxCause));
  }

 private:
  static constexpr size_t kUsualLength = 16;

  // Whether the value at hand belongs to a known field.
  [[nodiscard]] bool Wanted() const {
    if (depth_ == 0) {
      Refuse(R"(expected one JSON object a line, such as {"dtype":"float32","shape":[2,3]})");
    }
    return field_ != nullptr;
  }

  [[nodiscard]] bool InList() const { return depth_ > 1; }

  template <typename Found>
  [[noreturn]] void RefuseValue(const Found& found) const {
    constexpr std::array kExpected = {"a list of 64-bit integers", R"(a name such as "float32")",
                                      R"("c" or "f")", "true or false"};
    Refuse("\"", field_->name, "\" must be ", kExpected[static_cast<size_t>(field_->type)],
           ", but has ", found);
  }

  std::string_view line_;
  Fields& fields_;
  const Field* field_ = nullptr;
  std::array<bool, kFields.size()> seen_{};
  int depth_ = 0;
};

Shape ShapeOf(const Fields& fields) {
  if (!fields.words) {
    if (!fields.shape) Refuse(R"(the line has neither "shape" nor "words")");
    if (!fields.dtype) Refuse(R"(the line has a "shape" but no "dtype")");
    return internal::DenseOrStrided(*fields.dtype, *fields.shape, fields.strides, fields.order);
  }
  // A line may describe its words as well, but not contradict them.
  Shape shape(RawWords{*fields.words});
  std::optional<std::string_view> field = fields.FindContradiction(shape);
  if (fields.shape && !std::ranges::equal(*fields.shape, shape.extents())) field = "shape";
  if (field) Refuse("\"", *field, R"(" contradicts "words", which say )", shape);
  return shape;
}

}  // namespace

Request ParseKeyLine(std::string_view line) {
  // The JSON library would take it for the end of the line.
  if (const size_t nul = line.find('\0'); nul != std::string_view::npos) {
    Refuse("not valid JSON at column ", nul + 1, ": a NUL byte; is the file binary?");
  }
  Fields fields;
  FieldReader reader(line, fields);
  nlohmann::json::sax_parse(line, &reader);
  if (fields.keep_dims && !fields.dims) Refuse(R"(the line has "keep_dims" but no "dims")");

  const Shape shape = ShapeOf(fields);
  if (fields.dims) internal::TadKey(shape, *fields.dims, fields.keep_dims);
  return {.words = {shape.words().begin(), shape.words().end()},
          .dims = std::move(fields.dims),
          .keep_dims = fields.keep_dims};
}

}  // namespace shapecache::text
