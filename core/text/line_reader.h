#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/text/input_file.h"

namespace shapecache::text {

// The lines of a file of JSON text, as UTF-8, in constant memory. RapidJSON finds the encoding
// (UTF-8, UTF-16 or UTF-32) and decodes it. Not thread-safe.
class LineReader {
 public:
  LineReader(const std::string& path, size_t max_line_bytes);
  ~LineReader();

  // The next line without its LF or byte order mark, valid until the next call; nothing at the end.
  // Throws Error(kInvalidArgument) for a line that is too long or not text, and may then be called
  // again. After a fault in the file itself, the next call gives the end.
  std::optional<std::string_view> Next();

  // Of the line last returned or refused, from 1.
  [[nodiscard]] uint64_t number() const noexcept { return number_; }
  [[nodiscard]] const InputFile& file() const noexcept { return file_; }

 private:
  class Text;

  InputFile file_;
  size_t max_line_bytes_;
  std::unique_ptr<Text> text_;  // Made by the first call, since that reads from the file.
  std::string line_;
  uint64_t number_ = 0;
};

}  // namespace shapecache::text
