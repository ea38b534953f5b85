#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/text/input_file.h"

namespace shapecache::text {

// The lines of a UTF-8 or UTF-16 file, as UTF-8, in constant memory. Not thread-safe.
class LineReader {
 public:
  LineReader(const std::string& path, size_t max_line_bytes)
      : file_(path), max_line_bytes_(max_line_bytes) {}

  // The next line without its LF or byte order mark, valid until the next call; nothing at the end.
  // Throws Error(kInvalidArgument) for a line that is too long or not text, and may then be called
  // again. After a fault in the file itself, the next call gives the end.
  std::optional<std::string_view> Next();

  // Of the line last returned or refused, from 1.
  [[nodiscard]] uint64_t number() const noexcept { return number_; }
  [[nodiscard]] const InputFile& file() const noexcept { return file_; }

 private:
  bool Fill();
  void DetectEncoding();
  [[nodiscard]] size_t FindNewline(size_t from) const;
  std::string_view ToUtf8(std::string_view line);

  InputFile file_;
  size_t max_line_bytes_;
  std::string_view newline_;  // LF in the file's encoding, once that is known.
  std::string buffer_;
  size_t start_ = 0;  // Of the next line, in `buffer_`.
  std::string utf8_;
  uint64_t number_ = 0;
  bool failed_ = false;
};

}  // namespace shapecache::text
