#include "core/text/parse.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <utility>

#include "core/shape/layout.h"
#include "core/shape/refuse.h"
#include "core/text/trim.h"
#include "shapecache/shape.h"

namespace shapecache::text {
namespace {

using internal::Concat;
using internal::List;
using internal::Quoted;
using internal::Refuse;

constexpr size_t kNone = std::string_view::npos;

bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Removes a type's name and one pair of brackets. An unpaired bracket stays, and is refused later.
std::string_view Unwrap(std::string_view text) {
  for (const std::string_view call : {"torch.Size(", "Size(", "TensorShape("}) {
    if (text.ends_with(')') && Consume(text, call)) text = Trim(text.substr(0, text.size() - 1));
  }
  for (const std::string_view pair : {"[]", "()", "{}"}) {
    if (text.starts_with(pair[0]) && text.ends_with(pair[1])) {
      return Trim(text.substr(1, text.size() - 2));
    }
  }
  return text;
}

// Reads a list, and notes the first fault instead of throwing: most brackets in a log hold no list.
class ListReader {
 public:
  enum class Items { kIntegers, kWords };

  ListReader(std::string_view text, Items items) : rest_(Unwrap(Trim(text))), items_(items) {
    if (Trim(text).empty()) fault_ = "it is blank; write [] for an empty list";
    while (ok() && !rest_.empty()) {
      ReadItem();
      if (ok() && !rest_.empty()) ReadSeparator();
    }
  }

  [[nodiscard]] bool ok() const { return fault_.empty(); }
  [[nodiscard]] const std::string& fault() const { return fault_; }
  [[nodiscard]] const std::vector<int64_t>& values() const { return values_; }

 private:
  void ReadItem() {
    if (items_ == Items::kWords && (rest_ == "c" || rest_ == "f")) {
      values_.push_back(static_cast<int64_t>(ParseOrder(std::exchange(rest_, {}))));
      return;
    }
    const std::string_view start = rest_;
    const bool negative = Consume(rest_, "-") || Consume(rest_, "\u2212");
    if (!negative) Consume(rest_, "+");
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    const std::string number = std::string(negative ? "-" : "").append(digits);
    int64_t value = 0;
    if (digits.empty()) {
      fault_ = Concat("expected an integer at ", Quoted{start});
    } else if (digits.size() > 1 && digits[0] == '0') {
      fault_ = Concat(Quoted{digits}, " has a leading zero; use no thousands separators");
    } else if (std::from_chars(number.data(), number.data() + number.size(), value).ec !=
               std::errc()) {
      fault_ = Concat(Quoted{number}, " does not fit int64");
    }
    values_.push_back(value);
    rest_.remove_prefix(digits.size());
    Consume(rest_, "L");  // As in Java and C++ source.
  }

  void ReadSeparator() {
    const std::string_view start = std::exchange(rest_, Trim(rest_));
    char separator = ' ';
    if (Consume(rest_, ",")) {
      separator = ',';
    } else if (Consume(rest_, "x") || Consume(rest_, "X") || Consume(rest_, "*") ||
               Consume(rest_, "\u00d7")) {
      separator = 'x';
    }
    rest_ = Trim(rest_);
    if (rest_.size() == start.size()) {
      fault_ = Concat("expected a comma or an x at ", Quoted{start});
    } else if (separator_.value_or(separator) != separator) {
      fault_ = Concat("the separator changes at ", Quoted{start}, "; use one kind throughout");
    } else if (rest_.empty() && separator == 'x') {
      fault_ = "expected an integer after the last x";
    }
    separator_ = separator;
  }

  std::string_view rest_;
  Items items_;
  std::optional<char> separator_;
  std::vector<int64_t> values_;
  std::string fault_;
};

std::vector<int64_t> ReadList(std::string_view text, ListReader::Items items) {
  const ListReader list(text, items);
  if (!list.ok()) Refuse("cannot read ", Quoted{text}, " as a list of integers: ", list.fault());
  return list.values();
}

// The text after `label`: a list in brackets, or one word.
std::optional<std::string_view> Labelled(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == kNone) return std::nullopt;
  const std::string_view rest = Trim(text.substr(at + label.size()));
  if (rest.find(label) != kNone) Refuse("the text has several shapes: paste one of them");
  if (rest.starts_with('[')) return rest.substr(0, rest.find(']') + 1);
  return rest.substr(0, rest.find_first_of(", \t\r\n"));
}

// What INDArray.shapeInfoToString() prints.
std::optional<Shape> ReadDescription(std::string_view text) {
  if (text.find("Rank:") == kNone) return std::nullopt;
  const auto dtype = Labelled(text, "DataType:");
  const auto order = Labelled(text, "Order:");
  const auto extents = Labelled(text, "Shape:");
  const auto strides = Labelled(text, "Stride:");
  if (!dtype || !order || !extents || !strides) return std::nullopt;
  return Shape::Strided(ParseDType(*dtype), ParseIntegers(*extents), ParseIntegers(*strides),
                        ParseOrder(*order));
}

// The bracketed list that is laid out as words. Failing that the longest, for a telling refusal.
std::vector<int64_t> FindWords(std::string_view text) {
  std::vector<int64_t> best;
  for (size_t open = text.find('['); open != kNone; open = text.find('[', open + 1)) {
    const size_t close = text.find_first_of("[]", open + 1);
    if (close == kNone || text[close] == '[') continue;
    const ListReader list(text.substr(open, close + 1 - open), ListReader::Items::kWords);
    if (!list.ok() || list.values() == best) continue;
    const bool framed = internal::IsFramed(list.values());
    if (!internal::IsFramed(best)) {
      if (framed || list.values().size() > best.size()) best = list.values();
    } else if (framed) {
      Refuse("the text has several shapes, ", List{best}, " and ", List{list.values()},
             ": paste one of them");
    }
  }
  return best.empty() ? ReadList(text, ListReader::Items::kWords) : best;
}

}  // namespace

std::vector<int64_t> ParseIntegers(std::string_view text) {
  return ReadList(text, ListReader::Items::kIntegers);
}

std::vector<int64_t> ParseWords(std::string_view text) {
  if (const std::optional<Shape> shape = ReadDescription(text)) {
    return {shape->words().begin(), shape->words().end()};
  }
  std::vector<int64_t> words = FindWords(text);
  internal::ValidateWords(words);
  return words;
}

}  // namespace shapecache::text
