#include "core/text/described_shape.h"

#include <algorithm>
#include <string>
#include <vector>

#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "core/text/ascii.h"
#include "core/text/parse.h"

namespace shapecache::text {
namespace {

using internal::Quoted;
using internal::Refuse;

// Removes a list in brackets, a name or a number from the start of `text`, and returns it.
std::string_view TakeValue(std::string_view& text) {
  text = Trim(text);
  const size_t sign = text.starts_with('-') ? 1 : 0;
  const size_t length =
      text.starts_with('[') ? text.find(']') + 1 : text.find_first_not_of(kNameCharacters, sign);
  const std::string_view value = text.substr(0, length);
  text.remove_prefix(value.size());
  return value;
}

// If `label` comes next in `text`, removes it and the value after it, and returns that value.
std::optional<std::string_view> TakeAfter(std::string_view& text, std::string_view label) {
  std::string_view rest = Trim(text);
  if (!Consume(rest, label)) return std::nullopt;
  text = rest;
  return TakeValue(text);
}

int64_t ParseFlag(std::string_view name) {
  for (int bit = 0; bit < 64; ++bit) {
    const auto flag = static_cast<int64_t>(uint64_t{1} << bit);
    if (!name.empty() && internal::FlagNames(flag) == name) return flag;
  }
  Refuse("flag ", Quoted{name}, " is unknown");
}

// Reads " flags=EMPTY|VIEW", which may be absent.
int64_t TakeFlags(std::string_view& text) {
  const std::optional<std::string_view> first = TakeAfter(text, "flags=");
  if (!first) return 0;
  int64_t bits = ParseFlag(*first);
  while (Consume(text, "|")) bits |= ParseFlag(TakeValue(text));
  return bits;
}

bool IsUpperCaseName(std::string_view name) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  return !name.empty() && is_upper(name[0]) && std::ranges::none_of(name, is_lower);
}

[[noreturn]] void RefuseIncomplete(std::string_view rest) {
  Refuse("the description of a shape breaks off at ", Quoted{rest}, ". ", kListOfForms);
}

// The readers that follow return nothing for another form, and may then leave `text` anywhere.

std::optional<Shape> TakeOwnForm(std::string_view& text) {
  const std::string_view dtype = text.substr(0, text.find_first_not_of(kNameCharacters));
  text.remove_prefix(dtype.size());
  if (!IsPrintedDType(dtype) || !text.starts_with('[')) return std::nullopt;
  const std::string_view extents = TakeValue(text);
  const auto strides_text = TakeAfter(text, "strides=");
  if (!strides_text) return std::nullopt;
  const auto order = TakeAfter(text, "order=");
  const auto ews_text = TakeAfter(text, "ews=");
  if (!order || !ews_text) RefuseIncomplete(text);
  const std::vector<int64_t> strides = ParseIntegers(*strides_text);
  const std::vector<int64_t> ews = ParseIntegers(*ews_text);
  const Shape built = Shape::Strided(ParseDType(dtype), ParseIntegers(extents), strides);

  // A builder may choose other strides, flags and ews than those printed, so they are put back.
  std::vector<int64_t> words(built.words().begin(), built.words().end() - 3);
  std::ranges::copy(strides, words.begin() + 1 + built.rank());
  words.push_back((built.extras() & internal::kDTypeMask) | TakeFlags(text));
  words.insert(words.end(), ews.begin(), ews.end());
  words.push_back(static_cast<int64_t>(ParseOrder(*order)));
  return Shape(RawWords(words));
}

std::optional<Shape> TakeOperand(std::string_view& text) {
  // ND4J's dtypes are in upper case. The shortest is INT.
  const std::string_view dtype = TakeAfter(text, "(").value_or("");
  if (dtype.size() < 3 || !IsUpperCaseName(dtype)) return std::nullopt;
  const auto extents = TakeAfter(text, ",");
  if (!extents || !extents->starts_with('[') || text.starts_with(')')) return std::nullopt;
  const auto order = TakeAfter(text, ",");
  if ((order != "c" && order != "f") || !Consume(text, ")")) RefuseIncomplete(text);
  return Shape::Dense(ParseDType(dtype), ParseIntegers(*extents), ParseOrder(*order));
}

std::optional<Shape> TakeShapeInfoString(std::string_view& text, DType default_dtype) {
  const auto rank = TakeAfter(text, "Rank:");
  if (!rank) return std::nullopt;
  // ND4J's versions differ in their commas, and in the case of their labels.
  const auto take_field = [&](std::string_view label) {
    text = Trim(text);
    Consume(text, ",");
    const auto value = TakeAfter(text, label);
    return value ? value : TakeAfter(text, LowerCase(label));
  };
  const auto dtype = take_field("DataType:");
  take_field("Offset:");
  const auto order = take_field("Order:");
  if (!order) return std::nullopt;
  const auto extents = take_field("Shape:");
  const auto strides = take_field("Stride:");
  if (!extents || !strides) RefuseIncomplete(text);
  const Shape shape =
      Shape::Strided(dtype ? ParseDType(*dtype) : default_dtype, ParseIntegers(*extents),
                     ParseIntegers(*strides), ParseOrder(*order));
  if (*rank != std::to_string(shape.rank())) {
    Refuse("the text says that the rank is ", Quoted{*rank}, ", but has ", shape.rank(),
           " extents");
  }
  return shape;
}

}  // namespace

std::optional<Shape> TakeDescription(std::string_view& text, DType default_dtype) {
  std::string_view rest = text;
  std::optional<Shape> shape = text.starts_with('(') ? TakeOperand(rest)
                               : text.starts_with("Rank:")
                                   ? TakeShapeInfoString(rest, default_dtype)
                                   : TakeOwnForm(rest);
  if (shape) text = rest;
  return shape;
}

bool IsPrintedDType(std::string_view name) {
  return std::ranges::count(internal::kDTypes, name, &internal::DTypeInfo::name) > 0;
}

}  // namespace shapecache::text
