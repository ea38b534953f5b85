#include "client/cli/io/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include <fmt/core.h>

namespace shapecache::cli {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  const char* mode = path_.ends_with(".gz") ? "w" : "wT";  // T: "transparent", not compressed.
  struct stat old {};
  if (stat(path_.c_str(), &old) != 0) {
    OpenDraft();
  } else if (S_ISREG(old.st_mode)) {
    path_ = std::filesystem::canonical(path_);  // Replace what a link names, not the link.
    Check(access(path_.c_str(), W_OK) == 0);
    OpenDraft();
    fchmod(fd_.get(), old.st_mode & 0777);  // Not every file system has modes.
  } else {
    fd_ = internal::UniqueFd(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  }
  Check(static_cast<bool>(fd_));
  stream_.reset(gzdopen(dup(fd_.get()), mode));
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::Write(std::string_view text) {
  Check(gzfwrite(text.data(), 1, text.size(), stream_.get()) == text.size());
}

void OutputFile::Commit() {
  Check(gzclose(stream_.release()) == Z_OK);
  if (draft_.empty()) return;
  Check(fsync(fd_.get()) == 0 && std::rename(draft_.c_str(), path_.c_str()) == 0);
  draft_.clear();
}

void OutputFile::OpenDraft() {
  draft_ = fmt::format("{}.{:08x}.tmp", path_, std::random_device()());
  fd_ = internal::UniqueFd(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  Check(static_cast<bool>(fd_));
}

void OutputFile::Check(bool succeeded) const {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
}

}  // namespace shapecache::cli
