#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace shapecache::cli {

// Prints one JSON object, on one line, as it is made: 8 million offsets need no document in memory.
// The output is ASCII, so users' text cannot reach a terminal as control characters.
//
//   JsonWriter().Add("clients", 3).Object("memory").Add("used_bytes", 512).End().End();
class JsonWriter {
 public:
  // Opens the outermost object.
  JsonWriter() { Open('{', '}'); }

  // `value` is a number, a bool, text, a range of int64_t, or an optional one (null if empty).
  template <typename T>
  JsonWriter& Add(std::string_view name, const T& value) {
    Name(name);
    Value(value);
    return *this;
  }

  // Each of these lasts until its End.
  JsonWriter& Object(std::string_view name);
  JsonWriter& Array(std::string_view name);
  JsonWriter& Element();  // An object in the open array.

  // Ending the outermost object ends the line.
  JsonWriter& End();

 private:
  JsonWriter& Open(char opener, char closer);
  void Separate();
  void Name(std::string_view name);

  template <typename T>
    requires std::is_arithmetic_v<T>
  static void Value(T number);
  static void Value(std::string_view text);
  static void Value(std::span<const int64_t> numbers);
  template <typename T>
  static void Value(const std::optional<T>& value) {
    value ? Value(*value) : Null();
  }
  static void Null();

  std::string closers_;  // Of the open objects and arrays, innermost last.
  bool first_ = true;    // Nothing is in the innermost one yet.
};

}  // namespace shapecache::cli
