// Writes to standard output and standard error, and formats numbers for people to read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

namespace shapecache::cli {

// These write to standard output, and throw std::system_error if that fails.
void Write(std::string_view text);
void Flush();
template <typename... Args>
void Print(fmt::format_string<Args...> format, Args&&... args) {
  Write(fmt::format(format, std::forward<Args>(args)...));
}

// Prints one line on standard error, after the program's name. It escapes control characters in
// `message`.
void PrintToStderr(std::string_view message);

// Whether `fd` is a terminal that understands cursor movement.
bool IsTerminal(int fd);

// Returns text such as "1,234,567".
std::string Grouped(uint64_t number);
// Returns text such as "1 entry" or "1,000 entries".
std::string Counted(uint64_t count, std::string_view one, std::string_view many);
// Returns text such as "99.25%", or "-" if `whole` is 0. It rounds down, so that "100.00%" really
// means all.
std::string Percent(uint64_t part, uint64_t whole);
// Returns text such as "[2, 3]".
std::string List(std::span<const int64_t> numbers);

}  // namespace shapecache::cli
