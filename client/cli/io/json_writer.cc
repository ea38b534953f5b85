#include "client/cli/io/json_writer.h"

#include <utility>

#include <nlohmann/json.hpp>

#include "client/cli/io/output.h"

namespace shapecache::cli {
namespace {

void Dump(const nlohmann::json& value) {
  Write(value.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace));
}

}  // namespace

JsonWriter& JsonWriter::Object(std::string_view name) {
  Name(name);
  return Open('{', '}');
}

JsonWriter& JsonWriter::Array(std::string_view name) {
  Name(name);
  return Open('[', ']');
}

JsonWriter& JsonWriter::Element() {
  Separate();
  return Open('{', '}');
}

JsonWriter& JsonWriter::End() {
  Print("{}{}", closers_.back(), closers_.size() == 1 ? "\n" : "");
  closers_.pop_back();
  first_ = false;
  return *this;
}

JsonWriter& JsonWriter::Open(char opener, char closer) {
  Print("{}", opener);
  closers_ += closer;
  first_ = true;
  return *this;
}

void JsonWriter::Separate() {
  if (!std::exchange(first_, false)) Write(",");
}

void JsonWriter::Name(std::string_view name) {
  Separate();
  Print("\"{}\":", name);
}

template <typename T>
  requires std::is_arithmetic_v<T>
void JsonWriter::Value(T number) {
  Dump(number);
}
template void JsonWriter::Value(bool);
template void JsonWriter::Value(int);
template void JsonWriter::Value(int64_t);
template void JsonWriter::Value(uint64_t);
template void JsonWriter::Value(double);

void JsonWriter::Value(std::string_view text) { Dump(text); }

void JsonWriter::Value(std::span<const int64_t> numbers) {
  Write("[");
  for (size_t i = 0; i < numbers.size(); ++i) Print("{}{}", i == 0 ? "" : ",", numbers[i]);
  Write("]");
}

void JsonWriter::Null() { Dump(nullptr); }

}  // namespace shapecache::cli
