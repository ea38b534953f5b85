#include "client/cli/io/output.h"

#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include <fmt/ranges.h>

#include "core/text/printable.h"

namespace shapecache::cli {
namespace {

void CheckOutput() {
  if (std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

}  // namespace

void Write(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  CheckOutput();
}

void Flush() {
  std::fflush(stdout);
  CheckOutput();
}

void PrintToStderr(std::string_view message) {
  std::fprintf(stderr, "shapecache: %s\n", text::Printable(message).c_str());
}

bool IsTerminal(int fd) {
  const char* term = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return isatty(fd) != 0 && (term == nullptr || std::string_view(term) != "dumb");
}

std::string Grouped(uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string Counted(uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", Grouped(count), count == 1 ? one : many);
}

std::string Percent(uint64_t part, uint64_t whole) {
  if (whole == 0) return "-";
  const double hundredths = 1e4 * static_cast<double>(part) / static_cast<double>(whole);
  return fmt::format("{:.2f}%", std::floor(hundredths) / 100);
}

std::string List(std::span<const int64_t> numbers) {
  return fmt::format("[{}]", fmt::join(numbers, ", "));
}

}  // namespace shapecache::cli
