// Reads key files, which are JSON Lines with one request on each line. docs/shape-format.md has the
// format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/shape/key.h"
#include "core/text/request.h"

namespace shapecache::text {

class LineReader;

inline constexpr size_t kMaxLineBytes = size_t{1} << 20;

// Returns the valid request on one UTF-8 line, or throws Error(kInvalidArgument) with the cause.
Request ParseKeyLine(std::string_view line);

using internal::FormatKeyLine;

// One line of a key file, which is either a request or an error.
struct KeyLine {
  uint64_t number = 0;  // The line number. It counts from 1, and includes blank lines.
  Request request;      // Valid if ok().
  std::string error;    // The cause, without file or line number. Safe to print.

  [[nodiscard]] bool ok() const noexcept { return error.empty(); }
};

// Streams a key file in constant memory: plain or gzip, UTF-8, UTF-16 or UTF-32, LF or CRLF.
// Not thread-safe.
class KeyFileReader {
 public:
  // "-" is standard input. Throws Error(kInvalidArgument) if the file cannot be opened.
  explicit KeyFileReader(const std::string& path);
  ~KeyFileReader();

  // Returns the next line that is not blank, or nothing at the end. Reading may go on after a bad
  // line. A truncated or unreadable file ends with one bad line that says so.
  std::optional<KeyLine> Next();

  // These two are for showing progress. They count the bytes as they are stored, before
  // decompression. A pipe has no total.
  [[nodiscard]] uint64_t bytes_read() const noexcept;
  [[nodiscard]] std::optional<uint64_t> total_bytes() const noexcept;

 private:
  std::unique_ptr<LineReader> lines_;
};

}  // namespace shapecache::text
