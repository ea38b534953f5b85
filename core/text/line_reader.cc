#include "core/text/line_reader.h"

#include <array>
#include <exception>
#include <utility>

#include <rapidjson/encodedstream.h>

#include "core/shape/refuse.h"
#include "core/text/byte_size.h"

namespace shapecache::text {
namespace {

using internal::Refuse;

// A file as RapidJSON's stream of bytes, which gives zeros after its end. RapidJSON reads ahead, so
// a fault only ends the stream, and is kept until the lines before it have been returned.
struct Bytes {
  using Ch = char;

  // The file may be shorter, as one with only a byte order mark is.
  const char* Peek4() {
    buffer.fill(' ');
    Refill();
    return buffer.data();
  }

  char Take() {
    ended = ended || Refill() == 0;
    return ended ? '\0' : std::exchange(rest, rest.substr(1)).front();
  }

  size_t Refill() try {
    if (rest.empty() && !fault) rest = {buffer.data(), file.Read(buffer)};
    return rest.size();
  } catch (const Error&) {
    fault = std::current_exception();
    return 0;
  }

  InputFile& file;
  std::array<char, 1024> buffer{};
  std::string_view rest;
  bool ended = false;
  std::exception_ptr fault;
};

// RapidJSON's output stream. It counts, and drops, what is over the limit.
struct BoundedLine {
  using Ch = char;

  void Put(char byte) {
    if (++size <= limit) text += byte;
  }

  std::string& text;
  size_t limit;
  size_t size = 0;
};

}  // namespace

// RapidJSON's stream of code units. It stops at each line's end, so that a broken character cannot
// swallow the next line.
class LineReader::Text {
 public:
  using Ch = unsigned;

  explicit Text(InputFile& file) : bytes_{file}, units_(bytes_) {}

  [[nodiscard]] rapidjson::UTFType GetType() const { return units_.GetType(); }
  Ch Take() { return at_line_end() ? 0 : units_.Take(); }

  [[nodiscard]] bool at_line_end() const { return bytes_.ended || units_.Peek() == '\n'; }

  // Call it at a line's end. Returns false if that is the file's end too, or throws its fault once.
  bool StartNextLine() {
    if (!bytes_.ended) return units_.Take() == '\n';
    if (bytes_.fault) std::rethrow_exception(std::exchange(bytes_.fault, nullptr));
    return false;
  }

 private:
  Bytes bytes_;
  rapidjson::AutoUTFInputStream<Ch, Bytes> units_;
};

LineReader::LineReader(const std::string& path, size_t max_line_bytes)
    : file_(path), max_line_bytes_(max_line_bytes) {}

LineReader::~LineReader() = default;

std::optional<std::string_view> LineReader::Next() {
  using ToUtf8 = rapidjson::Transcoder<rapidjson::AutoUTF<Text::Ch>, rapidjson::UTF8<>>;
  if (!text_) text_ = std::make_unique<Text>(file_);
  ++number_;
  line_.clear();
  BoundedLine out{line_, max_line_bytes_};
  bool valid = true;
  while (!text_->at_line_end()) valid &= ToUtf8::Transcode(*text_, out);
  if (!text_->StartNextLine() && out.size == 0 && valid) return std::nullopt;

  if (out.size > max_line_bytes_) {
    Refuse("the line has ", out.size, " bytes, over the limit of ", FormatByteSize(max_line_bytes_),
           ": write one JSON object a line, not a JSON array, and end each with LF or CRLF");
  }
  if (!valid) Refuse("the line is not valid Unicode text: save the file as UTF-8");
  // On any line, since files get concatenated.
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (line_.starts_with(kByteOrderMark)) line_.erase(0, kByteOrderMark.size());
  return line_;
}

}  // namespace shapecache::text
