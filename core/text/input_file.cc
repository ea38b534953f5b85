#include "core/text/input_file.h"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>

#include "core/shape/refuse.h"
#include "core/text/printable.h"

namespace shapecache::text {

using internal::Refuse;

InputFile::InputFile(const std::string& path)
    : file_(path == "-" ? stdin : std::fopen(path.c_str(), "re"),
            [](FILE* file) { return file == stdin ? 0 : std::fclose(file); }) {
  struct stat status {};
  int error = !file_ || fstat(fileno(file_.get()), &status) != 0 ? errno : 0;
  if (S_ISDIR(status.st_mode)) error = EISDIR;
  if (error != 0) {
    Refuse("cannot open ", Printable(path), ": ", std::generic_category().message(error));
  }
  if (S_ISREG(status.st_mode)) total_bytes_ = static_cast<uint64_t>(status.st_size);
}

InputFile::~InputFile() { inflateEnd(gzip_.get()); }

size_t InputFile::Read(std::span<char> buffer) {
  if (bytes_read_ == 0 && HasInput() && input_.starts_with("\x1f\x8b\x08")) {
    constexpr int kExpectGzipHeader = 16;
    gzip_ = std::make_unique<z_stream>();
    if (inflateInit2(gzip_.get(), MAX_WBITS + kExpectGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  if (gzip_) return Unpack(buffer);
  size_t count = 0;
  while (count < buffer.size() && HasInput()) {
    const size_t copied = input_.copy(&buffer[count], buffer.size() - count);
    input_.remove_prefix(copied);
    count += copied;
  }
  return count;
}

bool InputFile::HasInput() {
  if (input_.empty() && std::feof(file_.get()) == 0) {
    input_ = {chunk_.data(), std::fread(chunk_.data(), 1, chunk_.size(), file_.get())};
    if (std::ferror(file_.get()) != 0) {
      Refuse("cannot read the file: ", std::generic_category().message(errno));
    }
    bytes_read_ += input_.size();
  }
  return !input_.empty();
}

size_t InputFile::Unpack(std::span<char> buffer) {
  gzip_->next_out = reinterpret_cast<Bytef*>(buffer.data());
  gzip_->avail_out = static_cast<uInt>(buffer.size());
  while (gzip_->avail_out > 0 && status_ >= Z_OK) {
    if (!HasInput() && status_ == Z_STREAM_END) break;
    if (status_ == Z_STREAM_END) {  // Zeros may follow, and then more gzip data.
      input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
      if (input_.empty()) continue;
      inflateReset(gzip_.get());
    }
    gzip_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input_.data()));
    gzip_->avail_in = static_cast<uInt>(input_.size());
    status_ = inflate(gzip_.get(), Z_NO_FLUSH);
    input_.remove_prefix(input_.size() - gzip_->avail_in);
  }
  // A fault is thrown only after the bytes before it have been returned.
  const size_t count = buffer.size() - gzip_->avail_out;
  if (count > 0 || status_ == Z_STREAM_END) return count;
  if (status_ == Z_BUF_ERROR) Refuse("the gzip data is truncated after ", bytes_read_, " bytes");
  Refuse("the gzip data is corrupt: ", gzip_->msg != nullptr ? gzip_->msg : zError(status_));
}

}  // namespace shapecache::text
