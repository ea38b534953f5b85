#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

struct gzFile_s;

namespace shapecache::text {

// The bytes of a file or a pipe, which zlib unpacks if they are gzip. Not thread-safe.
class InputFile {
 public:
  // "-" is standard input. Throws Error(kInvalidArgument) if the file cannot be opened.
  explicit InputFile(const std::string& path);

  // Fills `buffer`, or as much of it as the file has left, and returns the count. Throws
  // Error(kInvalidArgument) if the file is unreadable, corrupt or truncated.
  size_t Read(std::span<char> buffer);

  // As stored, so before unpacking. For a pipe they are 0 and nothing.
  [[nodiscard]] uint64_t bytes_read() const noexcept;
  [[nodiscard]] std::optional<uint64_t> total_bytes() const noexcept { return total_bytes_; }

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
  int fd_ = -1;  // Owned by `stream_`.
  std::optional<uint64_t> total_bytes_;
};

}  // namespace shapecache::text
