#include "core/text/pasted_shape.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "core/text/ascii.h"
#include "core/text/described_shape.h"
#include "core/text/parse.h"

namespace shapecache::text {
namespace {

using internal::Refuse;
using internal::Words;

constexpr size_t kNone = std::string_view::npos;

// What the text calls a list.
enum class Label {
  kNothing,
  kWords,    // "shapeInfo: [...]".
  kPerAxis,  // "shape=[...]", "strides are [...]", "[2x3]".
  kEither,   // "x shape: [...]", which people write before extents, and libnd4j before words.
};

struct LabelledList {
  std::vector<int64_t> values;
  Label label;
};

struct Contents {
  std::vector<Shape> described;
  std::vector<LabelledList> lists;  // Those in brackets that are not part of a description.
};

// Whether the text of a list is written as only extents are: 2x3, or torch.Size([2, 3]).
bool IsWrittenAsExtents(std::string_view list) {
  return list.find_first_of("xX*S") != kNone || list.find("\u00d7") != kNone;
}

// Removes a name and the punctuation after it from the end of `text`, and returns the name.
std::string TakeLabel(std::string_view& text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n=:\"'\\([") + 1);
  const std::string_view name = text.substr(text.find_last_not_of(kNameCharacters) + 1);
  text.remove_suffix(name.size());
  return LowerCase(name);
}

Label LabelOfName(std::string_view name) {
  if (name.ends_with("shapeinfo")) return Label::kWords;
  if (IsPrintedDType(name)) return Label::kPerAxis;
  if (name.ends_with('s')) name.remove_suffix(1);
  constexpr std::array kPerAxisNames = {"shape", "size", "extent", "stride", "dim", "dimension"};
  const auto ends_name = [&](const char* ending) { return name.ends_with(ending); };
  return std::ranges::any_of(kPerAxisNames, ends_name) ? Label::kPerAxis : Label::kNothing;
}

// `before` is the text between this list and the one before it, whose label is `previous`.
Label LabelOf(std::string_view list, std::string_view before, Label previous) {
  before = Trim(before);
  const bool continues = previous == Label::kPerAxis && (before == "," || before == "and");
  if (continues || IsWrittenAsExtents(list)) return Label::kPerAxis;
  if (before.ends_with("shape:")) return Label::kEither;
  std::string name = TakeLabel(before);
  if (name == "is" || name == "are") name = TakeLabel(before);
  const Label label = LabelOfName(name);
  const std::string link = TakeLabel(before);
  if (label != Label::kNothing || (link != "of" && link != "for")) return label;
  return LabelOfName(TakeLabel(before));  // As in "the shape of x".
}

// The length of the list, name, escape or single other character that starts `text`. Of nested
// lists, only the innermost counts as one. Logs have escapes for colours and for line ends.
size_t TokenLength(std::string_view text) {
  if (text.starts_with("\\n") || text.starts_with("\\t")) return 2;
  if (text.starts_with("\x1b[")) {
    return std::min(text.find_first_not_of("0123456789;", 2), text.size() - 1) + 1;
  }
  if (!text.starts_with('[')) return std::max<size_t>(text.find_first_not_of(kNameCharacters), 1);
  const size_t bracket = text.find_first_of("[]", 1);
  return bracket != kNone && text[bracket] == ']' ? bracket + 1 : 1;
}

Contents Scan(std::string_view text, DType default_dtype) {
  Contents found;
  text = Trim(text);
  const char* label_start = text.data();
  Label label = Label::kNothing;
  while (!text.empty()) {
    if (std::optional<Shape> shape = TakeDescription(text, default_dtype)) {
      found.described.push_back(*std::move(shape));
      label_start = text.data();
      continue;
    }
    const std::string_view token = text.substr(0, TokenLength(text));
    text.remove_prefix(token.size());
    if (!token.starts_with('[') || !token.ends_with(']')) continue;
    label = LabelOf(token, {label_start, token.data()}, label);
    label_start = text.data();
    if (ParsedList list = TryParseList(token, ListItems::kWords); list.ok()) {
      found.lists.push_back({std::move(list.values), label});
    }
  }
  return found;
}

bool EndsInOrder(Words list) {
  return list.back() == static_cast<int64_t>(Order::kC) ||
         list.back() == static_cast<int64_t>(Order::kF);
}

// Whether a list may be words, even if one of them is wrong or missing: it starts with a rank, and
// either ends in an order or has a dtype where words of that rank do.
bool ResemblesWords(const LabelledList& list) {
  const Words values = list.values;
  const bool framed = internal::HasValidRankAndLength(values);
  if (values.size() < internal::kMinWords || values[0] < 0 || values[0] > internal::kMaxRank ||
      (list.label == Label::kPerAxis && !framed)) {
    return false;
  }
  const size_t length = framed ? values.size() : internal::WordCount(values[0]);
  return EndsInOrder(values) || ((framed || values.size() == length - 1) &&
                                 internal::FindDType(values[length - 3]) != nullptr);
}

// Returns nothing for a list that is not valid as words, or that its label calls something else.
std::optional<Shape> AsWords(const LabelledList& list) {
  const RawWords words(list.values);
  if (list.label == Label::kWords && list.values.size() >= internal::kMinWords) return Shape(words);
  const bool ews_fits = (CheckLayout(words) & layout_status::kIncorrectEws) == 0;
  if (list.label == Label::kPerAxis || (list.label == Label::kEither && !ews_fits)) {
    return std::nullopt;
  }
  try {
    return Shape(words);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Returns the one shape that the text has, or nothing if it has none.
std::optional<Shape> TheOnlyShape(const Contents& found) {
  std::vector<Shape> shapes = found.described;
  for (const LabelledList& list : found.lists) {
    if (std::optional<Shape> shape = AsWords(list)) shapes.push_back(*std::move(shape));
  }
  if (shapes.empty()) return std::nullopt;

  const Shape& first = shapes.front();
  const auto refuse_beside = [&](const auto& other) {
    Refuse("the text has several shapes, such as ", first, " and ", other, ": paste one of them");
  };
  for (const Shape& other : shapes) {
    if (other != first) refuse_beside(other);
  }
  // Damaged words beside a sound shape may well be what the user wants to know about.
  for (const LabelledList& list : found.lists) {
    const auto is = [&](Words part) { return std::ranges::equal(list.values, part); };
    if (ResemblesWords(list) && !is(first.words()) && !is(first.extents()) &&
        !is(first.strides())) {
      refuse_beside(internal::List{list.values});
    }
  }
  return first;
}

// A long list that ends in an order is far more often words, if with a piece missing, than extents.
bool IsBareWords(Words list) {
  return (internal::HasValidRankAndLength(list) || list.size() >= internal::WordCount(1)) &&
         EndsInOrder(list);
}

Shape FromBareWords(Words words) try { return Shape(RawWords(words)); } catch (const Error& error) {
  Refuse(error.what(), " (read as shapeInfo words: for extents, give --dtype)");
}

[[noreturn]] void RefuseForm(std::string_view text, const ParsedList& as_list,
                             const Contents& found) {
  // The fault in the list helps only if the text starts as a list does, or is blank.
  const bool is_list = !as_list.values.empty() || Trim(text).empty();
  const std::string fault = is_list ? " (" + as_list.fault + ")" : "";
  const bool may_have_words = std::ranges::any_of(found.lists, [](const LabelledList& list) {
    return list.label != Label::kPerAxis && ResemblesWords(list);
  });
  Refuse("cannot read ", internal::Quoted{text}, " as a shape", fault, ". ", kListOfForms,
         may_have_words ? ". If the list is a shapeInfo, give the text with --words" : "");
}

}  // namespace

Shape ParseShape(std::string_view text, const ShapeOptions& options) {
  const DType dtype = options.dtype.value_or(DType::kFloat32);
  if (!options.dtype && !options.strides && !options.order && !IsWrittenAsExtents(text)) {
    const ParsedList words = TryParseList(text, ListItems::kWords);
    if (words.ok() && IsBareWords(words.values)) return FromBareWords(words.values);
  }
  const ParsedList extents = TryParseList(text, ListItems::kIntegers);
  if (extents.ok()) {
    return internal::DenseOrStrided(dtype, extents.values, options.strides, options.order);
  }

  const Contents found = Scan(text, dtype);
  const std::optional<Shape> shape = TheOnlyShape(found);
  if (!shape) RefuseForm(text, extents, found);
  if (const auto option = options.FindContradiction(*shape)) {
    Refuse("--", *option, " contradicts the text, which says ", *shape);
  }
  return *shape;
}

Shape ParseWords(std::string_view text) {
  Contents found = Scan(text, DType::kFloat32);
  for (LabelledList& list : found.lists) {
    if (internal::HasValidRankAndLength(list.values)) list.label = Label::kNothing;
  }
  if (const std::optional<Shape> shape = TheOnlyShape(found)) return *shape;
  if (found.lists.empty()) return Shape(RawWords(ParseList(text, ListItems::kWords)));
  // No list is valid, so the constructor says what is wrong with the likeliest.
  const auto likeliest = std::ranges::max_element(found.lists, {}, [](const LabelledList& list) {
    return std::pair(ResemblesWords(list), list.values.size());
  });
  return Shape(RawWords(likeliest->values));
}

}  // namespace shapecache::text
