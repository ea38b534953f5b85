// Any text is either refused with a message that is safe to print, or read as a value whose own
// printed form reads back the same.
#include <optional>
#include <string>
#include <string_view>

#include "core/shape/refuse.h"
#include "core/text/byte_size.h"
#include "core/text/parse.h"
#include "core/text/pasted_shape.h"
#include "core/text/printable.h"
#include "shapecache/shape.h"
#include "tests/fuzz/require.h"

namespace shapecache::test {
namespace {

template <typename Parse, typename Print>
void CheckRoundTrip(std::string_view input, Parse parse, Print print) {
  std::optional<decltype(parse(input))> value;
  try {
    value = parse(input);
  } catch (const Error& error) {
    Require(text::Printable(error.what()) == error.what(), "an error is safe to print");
    return;
  }
  Require(parse(print(*value)) == *value, "a printed value reads back the same");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto print = [](const auto& value) { return internal::Concat(value); };
  const auto print_list = [&](const auto& values) { return print(internal::List{values}); };
  CheckRoundTrip(input, text::ParseIntegers, print_list);
  CheckRoundTrip(input, text::ParseWords,
                 [&](const Shape& shape) { return print_list(shape.words()); });
  // A scalar's printed form does not show how its words spell it, so the forms are compared.
  CheckRoundTrip(
      input, [](std::string_view text) { return text::ParseShape(text).ToString(); }, print);
  CheckRoundTrip(input, text::ParseByteSize, print);
  CheckRoundTrip(input, ParseDType, print);
  CheckRoundTrip(input, ParseOrder, print);

  const std::string safe = text::Printable(input);
  Require(text::Printable(safe) == safe && safe.find_first_of("\n\r\x1b") == std::string::npos,
          "printable text is one line, and stays as it is");
  return 0;
}

}  // namespace shapecache::test
