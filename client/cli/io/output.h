// Standard output and standard error, and numbers as people read them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace shapecache::cli {

// These write to standard output, and throw std::system_error if that fails.
void Write(std::string_view text);
void Flush();
template <typename... Args>
void Print(fmt::format_string<Args...> format, Args&&... args) {
  Write(fmt::format(format, std::forward<Args>(args)...));
}

// One line on standard error, with the program's name. `message` is escaped.
void Complain(std::string_view message);

// Whether `fd` is a terminal that understands cursor movement.
bool IsTerminal(int fd);

// "1,234,567"
std::string Grouped(uint64_t number);
// "1 entry", "1,000 entries"
std::string Counted(uint64_t count, std::string_view one, std::string_view many);
// "99.25%", rounded down so that only all is "100.00%"; "-" if `whole` is 0.
std::string Percent(uint64_t part, uint64_t whole);
// "[2, 3]"
std::string List(std::span<const int64_t> numbers);

}  // namespace shapecache::cli
