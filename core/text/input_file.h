#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct z_stream_s;

namespace shapecache::text {

// Reads the bytes of a file or a pipe, and decompresses them if they are gzip. Not thread-safe.
//
// zlib's gzread cannot do this job. If gzip data is followed by other bytes, gzread stops there
// without an error. It would silently lose the keys that come after padding, or in an appended
// line.
class InputFile {
 public:
  // "-" is standard input. Throws Error(kInvalidArgument) if the file cannot be opened.
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // Fills `buffer` as far as the file allows, and returns the number of bytes, which is 0 at the
  // end. Throws Error(kInvalidArgument) if the file is unreadable, corrupt or truncated.
  size_t Read(std::span<char> buffer);

  // These two count the bytes as they are stored, before decompression. A pipe has no total.
  [[nodiscard]] uint64_t bytes_read() const noexcept { return bytes_read_; }
  [[nodiscard]] std::optional<uint64_t> total_bytes() const noexcept { return total_bytes_; }

 private:
  // Reads the next chunk if `input_` is empty. Returns false at the end of the file.
  bool HasInput();
  size_t Unpack(std::span<char> buffer);

  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  std::array<char, 4096> chunk_{};
  std::string_view input_;            // What is left of `chunk_`.
  std::unique_ptr<z_stream_s> gzip_;  // Null for a plain file.
  int status_ = 0;                    // What inflate last returned.
  uint64_t bytes_read_ = 0;
  std::optional<uint64_t> total_bytes_;
};

}  // namespace shapecache::text
