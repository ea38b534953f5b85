#include "core/text/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <system_error>

#include "core/os/unique_fd.h"
#include "core/shape/refuse.h"
#include "core/text/printable.h"

namespace shapecache::text {

using internal::Refuse;

namespace {

// zlib stops without an error at the first bytes that follow gzip data and are not gzip, and drops
// what it has read ahead. This is less than any key takes, so a lost key leaves bytes to be
// noticed.
constexpr unsigned kReadAhead = 20;

bool HasOnlyZerosLeft(int fd) {
  std::array<char, 512> bytes{};
  while (TEMP_FAILURE_RETRY(read(fd, bytes.data(), bytes.size())) > 0) {
    if (bytes != decltype(bytes)()) return false;
  }
  return true;
}

}  // namespace

InputFile::InputFile(const std::string& path) : stream_(nullptr, gzclose) {
  internal::UniqueFd fd(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  int error = !fd || fstat(fd.get(), &status) != 0 ? errno : 0;
  if (S_ISDIR(status.st_mode)) error = EISDIR;
  if (error != 0) {
    Refuse("cannot open ", Printable(path), ": ", std::generic_category().message(error));
  }
  if (S_ISREG(status.st_mode)) total_bytes_ = static_cast<uint64_t>(status.st_size);
  fd_ = fd.Release();
  stream_.reset(gzdopen(fd_, "r"));
  if (!stream_) throw std::bad_alloc();
  gzbuffer(stream_.get(), kReadAhead);
}

size_t InputFile::Read(std::span<char> buffer) {
  const size_t count = gzfread(buffer.data(), 1, buffer.size(), stream_.get());
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  if (count > 0) return count;
  if (status == Z_OK) {
    if (gzdirect(stream_.get()) != 0 || HasOnlyZerosLeft(fd_)) return 0;
    Refuse("the gzip data is corrupt: other data follows it; give that as a file of its own");
  }
  if (status == Z_ERRNO) Refuse("cannot read the file: ", std::generic_category().message(errno));
  Refuse("the gzip data is ", status == Z_BUF_ERROR ? "truncated" : "corrupt");
}

uint64_t InputFile::bytes_read() const noexcept {
  return std::max<z_off_t>(gzoffset(stream_.get()), 0);
}

}  // namespace shapecache::text
