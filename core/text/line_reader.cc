#include "core/text/line_reader.h"

#include <algorithm>
#include <cwchar>
#include <locale>

#include "core/shape/refuse.h"
#include "core/text/byte_size.h"

namespace shapecache::text {
namespace {

using internal::Refuse;

constexpr std::string_view kUtf8Newline = "\n";
constexpr std::string_view kUtf16LeNewline("\n\0", 2);
constexpr std::string_view kUtf16BeNewline("\0\n", 2);
constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr size_t kNone = std::string_view::npos;

}  // namespace

std::optional<std::string_view> LineReader::Next() {
  if (failed_) return std::nullopt;
  ++number_;
  if (newline_.empty()) DetectEncoding();

  size_t dropped = 0;  // Of a line that is too long to keep.
  size_t end = FindNewline(start_);
  while (end == kNone) {
    buffer_.erase(0, start_);
    start_ = 0;
    size_t searched = buffer_.size() - buffer_.size() % newline_.size();
    if (searched > max_line_bytes_) {
      buffer_.erase(0, searched);
      dropped += searched;
      searched = 0;
    }
    end = Fill() ? FindNewline(searched) : buffer_.size();
  }
  if (buffer_.empty() && dropped == 0) return std::nullopt;

  std::string_view line(buffer_.data() + start_, end - start_);
  start_ = std::min(end + newline_.size(), buffer_.size());
  if (dropped + line.size() > max_line_bytes_) {
    Refuse("the line has ", dropped + line.size(), " bytes, over the limit of ",
           FormatByteSize(max_line_bytes_), ": write one request a line");
  }
  if (newline_ != kUtf8Newline) line = ToUtf8(line);
  // On any line, since files get concatenated.
  if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  return line;
}

bool LineReader::Fill() {
  failed_ = true;  // Stays so if the file throws.
  const bool more = file_.AppendTo(buffer_);
  failed_ = false;
  return more;
}

// By the byte order mark, or by the zero byte of a first character that is ASCII.
void LineReader::DetectEncoding() {
  while (buffer_.size() < 4 && Fill()) {
  }
  if (buffer_.starts_with(std::string_view("\xff\xfe\0\0", 4)) ||
      buffer_.starts_with(std::string_view("\0\0\xfe\xff", 4))) {
    failed_ = true;
    Refuse("the file is UTF-32: save it as UTF-8 or UTF-16");
  }
  newline_ = kUtf8Newline;
  if (buffer_.size() < 2) return;
  if (buffer_.starts_with("\xff\xfe") || (buffer_[0] != 0 && buffer_[1] == 0)) {
    newline_ = kUtf16LeNewline;
  } else if (buffer_.starts_with("\xfe\xff") || (buffer_[0] == 0 && buffer_[1] != 0)) {
    newline_ = kUtf16BeNewline;
  }
}

size_t LineReader::FindNewline(size_t from) const {
  size_t at = buffer_.find(newline_, from);
  // In UTF-16, a match at an odd offset straddles two characters.
  while (at != kNone && at % newline_.size() != 0) at = buffer_.find(newline_, at + 1);
  return at;
}

std::string_view LineReader::ToUtf8(std::string_view line) {
  const size_t low = newline_ == kUtf16LeNewline ? 0 : 1;
  std::u16string units(line.size() / 2, 0);
  for (size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<char16_t>(static_cast<unsigned char>(line[2 * i + low]) |
                                     static_cast<unsigned char>(line[2 * i + 1 - low]) << 8);
  }
  using Utf16 = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  utf8_.resize(3 * units.size());
  auto* begin = reinterpret_cast<char8_t*>(utf8_.data());
  char8_t* end = begin;
  const char16_t* const units_end = units.data() + units.size();
  const char16_t* converted = units.data();
  std::mbstate_t state{};
  std::use_facet<Utf16>(std::locale::classic())
      .out(state, units.data(), units_end, converted, begin, begin + utf8_.size(), end);
  if (converted != units_end || line.size() % 2 != 0) Refuse("the line is not valid UTF-16");
  return {utf8_.data(), static_cast<size_t>(end - begin)};
}

}  // namespace shapecache::text
