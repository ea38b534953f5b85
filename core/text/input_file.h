#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/os/unique_fd.h"

namespace shapecache::text {

// The bytes of a file or a pipe, unpacked if they are gzip. Unlike gzread, it yields all that comes
// before a fault, and does not ignore what follows the gzip data. Not thread-safe.
class InputFile {
 public:
  // "-" is standard input. Throws Error(kInvalidArgument) if the file cannot be opened.
  explicit InputFile(const std::string& path);
  ~InputFile();

  // Appends the next bytes, at most 64 KiB and at times none, or returns false at the end. Throws
  // Error(kInvalidArgument) if the file is unreadable, corrupt or truncated.
  bool AppendTo(std::string& out);

  // As stored, so before unpacking. A pipe has no total.
  [[nodiscard]] uint64_t bytes_read() const noexcept { return bytes_read_; }
  [[nodiscard]] std::optional<uint64_t> total_bytes() const noexcept { return total_bytes_; }

 private:
  class Gunzip;

  bool ReadMore();

  internal::UniqueFd fd_;
  uint64_t bytes_read_ = 0;
  std::optional<uint64_t> total_bytes_;
  std::string pending_;  // Read, and not yet passed on.
  std::unique_ptr<Gunzip> gunzip_;
};

}  // namespace shapecache::text
