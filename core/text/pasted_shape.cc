#include "core/text/pasted_shape.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "core/text/parse.h"
#include "core/text/trim.h"

namespace shapecache::text {
namespace {

using internal::Quoted;
using internal::Refuse;
using Integers = std::vector<int64_t>;

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kNameCharacters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

// A list in brackets, with the text around it.
struct Bracketed {
  std::string_view before;
  std::string_view list;
  std::string_view after;
};

// Of nested lists, only the innermost.
std::vector<Bracketed> FindBracketed(std::string_view text) {
  std::vector<Bracketed> found;
  for (size_t open = text.find('['); open != kNone; open = text.find('[', open + 1)) {
    const size_t close = text.find_first_of("[]", open + 1);
    if (close == kNone || text[close] == '[') continue;
    found.push_back(
        {text.substr(0, open), text.substr(open, close + 1 - open), text.substr(close + 1)});
  }
  return found;
}

// Removes `token` and the white space before it from the start of `text`, if it is there.
bool Skip(std::string_view& text, std::string_view token) {
  const std::string_view rest = Trim(text);
  if (rest.starts_with(token)) text = rest.substr(token.size());
  return rest.starts_with(token);
}

// Removes a list in brackets, a name or a number from the start of `text`, and returns it.
std::string_view TakeValue(std::string_view& text) {
  text = Trim(text);
  const size_t length = text.starts_with('[') ? text.find(']') + 1
                                              : text.find_first_not_of(
                                                    kNameCharacters, text.starts_with('-') ? 1 : 0);
  const std::string_view value = text.substr(0, length);
  text.remove_prefix(value.size());
  return value;
}

// Removes a name, and then any of `punctuation` that follows it, from the end of `text`.
std::string_view TakeLastName(std::string_view& text, std::string_view punctuation) {
  text = text.substr(0, text.find_last_not_of(punctuation) + 1);
  const std::string_view name = text.substr(text.find_last_not_of(kNameCharacters) + 1);
  text.remove_suffix(name.size());
  return name;
}

bool IsOurDTypeName(std::string_view name) {
  return std::ranges::count(internal::kDTypes, name, &internal::DTypeInfo::name) > 0;
}

int64_t ParseFlag(std::string_view name) {
  for (int bit = 0; bit < 64; ++bit) {
    const auto flag = static_cast<int64_t>(uint64_t{1} << bit);
    if (!name.empty() && internal::FlagNames(flag) == name) return flag;
  }
  Refuse("flag ", Quoted{name}, " is unknown");
}

// The words are exactly those printed, which a builder might spell otherwise.
std::optional<Shape> ReadOwnForm(Bracketed at) {
  const std::string_view dtype = TakeLastName(at.before, "");
  if (!IsOurDTypeName(dtype) || !Skip(at.after, "strides=")) return std::nullopt;
  const std::string_view strides_text = TakeValue(at.after);
  if (!Skip(at.after, "order=")) return std::nullopt;
  const std::string_view order = TakeValue(at.after);
  if (!Skip(at.after, "ews=")) return std::nullopt;
  const Integers ews = ParseIntegers(TakeValue(at.after));
  const Integers strides = ParseIntegers(strides_text);
  const Shape built = Shape::Strided(ParseDType(dtype), ParseIntegers(at.list), strides);

  Integers words(built.words().begin(), built.words().end());
  std::ranges::copy(strides, words.begin() + 1 + built.rank());
  int64_t extras = built.extras() & internal::kDTypeMask;
  for (bool more = Skip(at.after, "flags="); more;
       more = at.after.starts_with('|') && Skip(at.after, "|")) {
    extras |= ParseFlag(TakeValue(at.after));
  }
  words.resize(words.size() - 3);
  words.push_back(extras);
  words.insert(words.end(), ews.begin(), ews.end());
  words.push_back(static_cast<int64_t>(ParseOrder(order)));
  return Shape(RawWords(words));
}

std::optional<Shape> ReadOperand(Bracketed at) {
  if (!Trim(at.before).ends_with(',') || !Skip(at.after, ",")) return std::nullopt;
  const std::string_view dtype = TakeLastName(at.before, ", ");
  const std::string_view order = TakeValue(at.after);
  if (!at.before.ends_with('(') || !at.after.starts_with(')') || (order != "c" && order != "f")) {
    return std::nullopt;
  }
  return Shape::Dense(ParseDType(dtype), ParseIntegers(at.list), ParseOrder(order));
}

// Removes "LABEL VALUE" and a comma after it from the start of `text`, and returns the value.
std::optional<std::string_view> TakeLabelled(std::string_view& text,
                                             std::initializer_list<std::string_view> labels) {
  if (std::ranges::none_of(labels, [&](std::string_view label) { return Skip(text, label); })) {
    return std::nullopt;
  }
  const std::string_view value = TakeValue(text);
  Skip(text, ",");
  return value;
}

// `text` starts at "Rank:". Older versions of ND4J print no dtype.
std::optional<Shape> ReadShapeInfoString(std::string_view text, DType default_dtype) {
  const auto rank = TakeLabelled(text, {"Rank:"});
  const auto dtype = TakeLabelled(text, {"DataType:"});
  TakeLabelled(text, {"Offset:"});
  const auto order = TakeLabelled(text, {"Order:"});
  const auto extents = TakeLabelled(text, {"Shape:", "shape:"});
  const auto strides = TakeLabelled(text, {"Stride:", "stride:"});
  if (!rank || !order || !extents || !strides) return std::nullopt;
  const Shape shape =
      Shape::Strided(dtype ? ParseDType(*dtype) : default_dtype, ParseIntegers(*extents),
                     ParseIntegers(*strides), ParseOrder(*order));
  if (*rank != std::to_string(shape.rank())) {
    Refuse("the text says that the rank is ", Quoted{*rank}, ", but has ", shape.rank(),
           " extents");
  }
  return shape;
}

// Nothing if there are none. They must all be the same.
std::optional<Shape> TheOnly(const std::vector<Shape>& shapes) {
  for (const Shape& other : shapes) {
    if (other == shapes.front()) continue;
    Refuse("the text has several shapes, such as ", shapes.front(), " and ", other,
           ": paste one of them");
  }
  return shapes.empty() ? std::nullopt : std::optional(shapes.front());
}

// A long list that ends in an order is far more often words, if with a piece missing, than extents.
bool LooksLikeWords(const Integers& list) {
  return (internal::IsFramed(list) || list.size() >= internal::WordCount(1)) &&
         (list.back() == static_cast<int64_t>(Order::kC) ||
          list.back() == static_cast<int64_t>(Order::kF));
}

// What the name before a list says that it is.
enum class Label {
  kNothing,
  kWords,
  kAxes,    // One value per axis.
  kEither,  // "x shape:", which people write before extents, and libnd4j before words.
};

Label LabelOf(std::string_view before) {
  constexpr std::string_view kPunctuation = " \t\r\n=:\"'([";
  constexpr std::array kAxesEndings = {"shape", "size", "extent", "stride", "dim", "dimension"};
  if (Trim(before).ends_with("shape:")) return Label::kEither;
  std::string name(TakeLastName(before, kPunctuation));
  if (name == "is" || name == "are") name = TakeLastName(before, kPunctuation);
  for (char& c : name) c |= 'a' - 'A';  // Lowers letters, and turns nothing else into one.
  if (name.ends_with("shapeinfo")) return Label::kWords;
  if (IsOurDTypeName(name)) return Label::kAxes;
  if (name.ends_with('s')) name.pop_back();
  const auto ends_name = [&](const char* ending) { return name.ends_with(ending); };
  return std::ranges::any_of(kAxesEndings, ends_name) ? Label::kAxes : Label::kNothing;
}

// Whether the text of a list is written as only extents are: 2x3, or torch.Size([2, 3]).
bool IsWrittenAsExtents(std::string_view list) {
  return list.find_first_of("xX*S") != kNone || list.find("\u00d7") != kNone;
}

// A list in a line of a log is words only if it is valid as those, or if its label says so.
std::optional<Shape> ReadWords(const Integers& list, Label label) {
  if (label == Label::kWords && list.size() >= internal::kMinWords) return Shape(RawWords(list));
  const bool odd_ews = (CheckLayout(RawWords(list)) & layout_status::kIncorrectEws) != 0;
  if (label == Label::kAxes || (label == Label::kEither && odd_ews)) return std::nullopt;
  try {
    return Shape(RawWords(list));
  } catch (const Error&) {
    return std::nullopt;
  }
}

// What a text holds.
struct Contents {
  std::vector<Shape> shapes;
  std::vector<Integers> doubtful;  // Laid out as words, but damaged, or labelled as something else.
};

Contents Scan(std::string_view text, DType default_dtype) {
  Contents found;
  for (size_t at = text.find("Rank:"); at != kNone; at = text.find("Rank:", at + 1)) {
    const std::optional<Shape> shape = ReadShapeInfoString(text.substr(at), default_dtype);
    if (shape) found.shapes.push_back(*shape);
  }
  for (const Bracketed& at : FindBracketed(text)) {
    std::optional<Shape> shape = ReadOwnForm(at);
    if (!shape) shape = ReadOperand(at);
    const ParsedList list = TryParseList(at.list, ListItems::kWords);
    const bool is_described =
        !found.shapes.empty() && std::ranges::equal(list.values, found.shapes[0].extents());
    if (!shape && list.ok() && !is_described && !IsWrittenAsExtents(at.list)) {
      const Label label = LabelOf(at.before);
      shape = ReadWords(list.values, label);
      if (!shape && internal::IsFramed(list.values) &&
          (LooksLikeWords(list.values) || label == Label::kEither)) {
        found.doubtful.push_back(list.values);
      }
    }
    if (shape) found.shapes.push_back(*shape);
  }
  return found;
}

// A doubtful list beside a sound shape may well be what the user wants to know about.
std::optional<Shape> TheOnly(const Contents& found) {
  std::optional<Shape> shape = TheOnly(found.shapes);
  for (const Integers& list : found.doubtful) {
    if (!shape || std::ranges::equal(list, shape->words())) continue;
    Refuse("the text has several shapes, such as ", *shape, " and ", internal::List{list},
           ": paste one of them");
  }
  return shape;
}

Shape FromExtents(const Integers& extents, const ShapeOptions& options) {
  const DType dtype = options.dtype.value_or(DType::kFloat32);
  return options.strides ? Shape::Strided(dtype, extents, *options.strides, options.order)
                         : Shape::Dense(dtype, extents, options.order.value_or(Order::kC));
}

Shape FromBareWords(const Integers& words) try {
  return Shape(RawWords(words));
} catch (const Error& error) {
  Refuse(error.what(), " (read as shapeInfo words: for extents, give --dtype)");
}

void RefuseContradiction(const Shape& shape, const ShapeOptions& options) {
  const auto check = [&](std::string_view name, bool agrees) {
    if (!agrees) Refuse("--", name, " contradicts the text, which says ", shape);
  };
  check("dtype", !options.dtype || *options.dtype == shape.dtype());
  check("order", !options.order || *options.order == shape.order());
  check("strides", !options.strides || std::ranges::equal(*options.strides, shape.strides()));
}

[[noreturn]] void RefuseForm(std::string_view text, const std::string& fault_as_list,
                             bool may_have_words) {
  // The fault helps only if the text is meant as a list. Labels and prose have vowels.
  std::string_view list = text;
  Skip(list, "torch.Size");
  const bool is_list = list.find_first_of("aeiou") == kNone;
  Refuse("cannot read ", Quoted{text}, " as a shape", is_list ? " (" + fault_as_list + ")" : "",
         ". These forms are read: extents, as in 2x3, [2, 3] or torch.Size([2, 3]); a shapeInfo, "
         "as in [2, 2,3, 3,1, 8192,1,99]; float32[2, 3] strides=[3, 1] order=c ews=1; ND4J's "
         "(FLOAT,[2,3],c); and ND4J's Rank: 2, Order: c, Shape: [2,3], Stride: [3,1]",
         may_have_words ? ". If the list is a shapeInfo, give the text with --words" : "");
}

}  // namespace

Shape ParseShape(std::string_view text, const ShapeOptions& options) {
  const bool may_be_words =
      !options.dtype && !options.strides && !options.order && !IsWrittenAsExtents(text);
  if (const ParsedList list = TryParseList(text, ListItems::kWords);
      list.ok() && may_be_words && LooksLikeWords(list.values)) {
    return FromBareWords(list.values);
  }
  const ParsedList extents = TryParseList(text, ListItems::kIntegers);
  if (extents.ok()) return FromExtents(extents.values, options);

  const Contents found = Scan(text, options.dtype.value_or(DType::kFloat32));
  const std::optional<Shape> shape = TheOnly(found);
  // libnd4j puts a colon before words.
  if (!shape) RefuseForm(text, extents.fault, !found.doubtful.empty() && text.find(':') != kNone);
  RefuseContradiction(*shape, options);
  return *shape;
}

Shape ParseWords(std::string_view text) {
  if (const std::optional<Shape> shape = TheOnly(Scan(text, DType::kFloat32))) return *shape;
  // Then it is the list whose length fits its rank or, for a telling refusal, the longest.
  std::vector<Shape> framed;
  Integers longest;
  for (const Bracketed& at : FindBracketed(text)) {
    const ParsedList list = TryParseList(at.list, ListItems::kWords);
    if (list.ok() && internal::IsFramed(list.values)) framed.emplace_back(RawWords(list.values));
    if (list.ok() && list.values.size() > longest.size()) longest = list.values;
  }
  if (const std::optional<Shape> shape = TheOnly(framed)) return *shape;
  return Shape(RawWords(longest.empty() ? ParseList(text, ListItems::kWords) : longest));
}

}  // namespace shapecache::text
