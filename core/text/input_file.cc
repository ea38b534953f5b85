#include "core/text/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <new>
#include <string_view>
#include <system_error>

#include "core/shape/refuse.h"
#include "core/text/printable.h"

namespace shapecache::text {
namespace {

using internal::Refuse;

constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";

std::string Cause(int error) { return std::generic_category().message(error); }

}  // namespace

// Unpacks gzip members, one after another.
class InputFile::Gunzip {
 public:
  Gunzip() {
    constexpr int kExpectGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kExpectGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  // Moves data from the start of `in` to the end of `out`. Returns false if it needs more input.
  bool Step(std::string& in, std::string& out) {
    if (status_ == Z_STREAM_END) {
      in.erase(0, in.find_first_not_of('\0'));  // gzip allows padding after a member.
      if (in.empty()) return false;
      inflateReset(&stream_);
    } else if (status_ != Z_OK && status_ != Z_BUF_ERROR) {
      Refuse("the gzip data is corrupt: ", stream_.msg != nullptr ? stream_.msg : zError(status_));
    }
    out.resize(out.size() + kChunkBytes);
    stream_.next_in = reinterpret_cast<Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(&out[out.size() - kChunkBytes]);
    stream_.avail_out = kChunkBytes;
    status_ = inflate(&stream_, Z_NO_FLUSH);
    in.erase(0, in.size() - stream_.avail_in);
    out.resize(out.size() - stream_.avail_out);
    return status_ != Z_BUF_ERROR;
  }

  [[nodiscard]] bool complete() const noexcept { return status_ == Z_STREAM_END; }

 private:
  z_stream stream_{};
  int status_ = Z_OK;  // A fault is thrown by the next Step, after the data that came before it.
};

InputFile::InputFile(const std::string& path)
    : fd_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  int error = fd_.get() < 0 || fstat(fd_.get(), &status) != 0 ? errno : 0;
  if (S_ISDIR(status.st_mode)) error = EISDIR;
  if (error != 0) Refuse("cannot open ", Printable(path), ": ", Cause(error));
  if (S_ISREG(status.st_mode)) total_bytes_ = static_cast<uint64_t>(status.st_size);
}

InputFile::~InputFile() = default;

bool InputFile::AppendTo(std::string& out) {
  if (bytes_read_ == 0) {
    while (pending_.size() < kGzipMagic.size() && ReadMore()) {
    }
    if (pending_.starts_with(kGzipMagic)) gunzip_ = std::make_unique<Gunzip>();
  }
  if (gunzip_ != nullptr) {
    if (gunzip_->Step(pending_, out) || ReadMore()) return true;
    if (!gunzip_->complete()) Refuse("the gzip data is truncated after ", bytes_read_, " bytes");
    return false;
  }
  if (pending_.empty() && !ReadMore()) return false;
  out += pending_;
  pending_.clear();
  return true;
}

bool InputFile::ReadMore() {
  if (fd_.get() < 0) return false;
  const size_t kept = pending_.size();
  pending_.resize(kChunkBytes);
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd_.get(), &pending_[kept], kChunkBytes - kept));
  if (count < 0) Refuse("cannot read the file: ", Cause(errno));
  if (count == 0) fd_ = {};  // A terminal would wait for a second end of input.
  pending_.resize(kept + static_cast<size_t>(count));
  bytes_read_ += static_cast<uint64_t>(count);
  return count > 0;
}

}  // namespace shapecache::text
