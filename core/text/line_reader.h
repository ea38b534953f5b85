#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/text/input_file.h"

namespace shapecache::text {

// Reads the lines of a file of JSON text as UTF-8, in constant memory. RapidJSON detects the
// encoding (UTF-8, UTF-16 or UTF-32) and decodes it. Not thread-safe.
class LineReader {
 public:
  LineReader(const std::string& path, size_t max_line_bytes);
  ~LineReader();

  // Returns the next line without its LF or byte order mark, or nothing at the end. The view is
  // valid until the next call. Throws Error(kInvalidArgument) for a line that is too long or is not
  // valid Unicode, and the next call then reads the following line. It also throws if the file is
  // unreadable, corrupt or truncated, and the next call then returns nothing.
  std::optional<std::string_view> Next();

  // The number of the line that was last returned or refused. It counts from 1.
  [[nodiscard]] uint64_t number() const noexcept { return number_; }
  [[nodiscard]] const InputFile& file() const noexcept { return file_; }

 private:
  class Text;

  InputFile file_;
  size_t max_line_bytes_;
  std::unique_ptr<Text> text_;  // The first Next creates it, since that reads from the file.
  std::string line_;
  uint64_t number_ = 0;
};

}  // namespace shapecache::text
