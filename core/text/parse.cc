#include "core/text/parse.h"

#include <charconv>
#include <optional>
#include <string>
#include <utility>

#include "core/shape/refuse.h"
#include "core/text/ascii.h"
#include "shapecache/shape.h"

namespace shapecache::text {
namespace {

using internal::Concat;
using internal::Quoted;
using internal::Refuse;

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
  ListReader(std::string_view text, ListItems items) : rest_(Unwrap(Trim(text))), items_(items) {
    if (Trim(text).empty()) list_.fault = "it is blank; write [] for an empty list";
    while (list_.ok() && !rest_.empty()) {
      ReadItem();
      if (list_.ok() && !rest_.empty()) ReadSeparator();
    }
  }

  ParsedList Take() && { return std::move(list_); }

 private:
  void ReadItem() {
    if (items_ == ListItems::kWords && (rest_ == "c" || rest_ == "f")) {
      list_.values.push_back(static_cast<int64_t>(ParseOrder(std::exchange(rest_, {}))));
      return;
    }
    const std::string_view start = rest_;
    const bool negative = Consume(rest_, "-") || Consume(rest_, "\u2212");
    if (!negative) Consume(rest_, "+");
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    const std::string number = std::string(negative ? "-" : "").append(digits);
    int64_t value = 0;
    if (digits.empty()) {
      list_.fault = Concat("expected an integer at ", Quoted{start});
    } else if (digits.size() > 1 && digits[0] == '0') {
      list_.fault = Concat(Quoted{digits}, " has a leading zero; use no thousands separators");
    } else if (std::from_chars(number.data(), number.data() + number.size(), value).ec !=
               std::errc()) {
      list_.fault = Concat(Quoted{number}, " does not fit int64");
    }
    if (list_.ok()) list_.values.push_back(value);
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
      list_.fault = Concat("expected a comma or an x at ", Quoted{start});
    } else if (separator_.value_or(separator) != separator) {
      list_.fault = Concat("the separator changes at ", Quoted{start}, "; use one kind throughout");
    } else if (rest_.empty() && separator == 'x') {
      list_.fault = "expected an integer after the last x";
    }
    separator_ = separator;
  }

  std::string_view rest_;
  ListItems items_;
  std::optional<char> separator_;
  ParsedList list_;
};

}  // namespace

ParsedList TryParseList(std::string_view text, ListItems items) {
  return ListReader(text, items).Take();
}

std::vector<int64_t> ParseList(std::string_view text, ListItems items) {
  ParsedList list = TryParseList(text, items);
  if (!list.ok()) Refuse("cannot read ", Quoted{text}, " as a list of integers: ", list.fault);
  return std::move(list.values);
}

}  // namespace shapecache::text
