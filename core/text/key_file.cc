#include "core/text/key_file.h"

#include "core/text/ascii.h"
#include "core/text/line_reader.h"
#include "core/text/printable.h"
#include "shapecache/error.h"

namespace shapecache::text {

KeyFileReader::KeyFileReader(const std::string& path)
    : lines_(std::make_unique<LineReader>(path, kMaxLineBytes)) {}

KeyFileReader::~KeyFileReader() = default;

std::optional<KeyLine> KeyFileReader::Next() {
  try {
    while (const std::optional<std::string_view> line = lines_->Next()) {
      if (Trim(*line).empty()) continue;
      return KeyLine{.number = lines_->number(), .request = ParseKeyLine(*line)};
    }
    return std::nullopt;
  } catch (const Error& error) {
    return KeyLine{.number = lines_->number(), .error = Printable(error.what())};
  }
}

uint64_t KeyFileReader::bytes_read() const noexcept { return lines_->file().bytes_read(); }

std::optional<uint64_t> KeyFileReader::total_bytes() const noexcept {
  return lines_->file().total_bytes();
}

}  // namespace shapecache::text
