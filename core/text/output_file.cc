#include "core/text/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

namespace shapecache::text {

namespace {

// A draft's name is that of its file, this, and a random number.
constexpr const char* kDraftInfix = ".draft-";

}  // namespace

OutputFile::OutputFile(std::string path, mode_t mode)
    : path_(std::move(path)), stream_(nullptr, gzclose) {
  // Key files shrink tenfold even at the fastest level. T is "transparent": not compressed.
  const char* format = path_.ends_with(".gz") ? "w1" : "wT";
  struct stat old {};
  if (stat(path_.c_str(), &old) != 0) {
    Check(errno == ENOENT);  // A link that the kernel will not follow must not be followed here.
    path_ = Target(path_);
    OpenDraft(mode);
  } else if (S_ISREG(old.st_mode)) {
    path_ = Target(path_);
    Check(access(path_.c_str(), W_OK) == 0);
    OpenDraft(mode);
    fchmod(fd_.get(), old.st_mode & 0777);  // Not every file system has modes.
  } else {
    fd_ = internal::UniqueFd(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  }
  Check(static_cast<bool>(fd_));
  stream_.reset(gzdopen(dup(fd_.get()), format));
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

std::string OutputFile::Target(const std::string& path) {
  constexpr int kMostLinks = 40;  // As for Linux.
  std::filesystem::path file = path;
  std::error_code unreadable;
  for (int links = 0; links < kMostLinks && is_symlink(file, unreadable); ++links) {
    file = file.parent_path() / read_symlink(file);
  }
  return file;
}

void OutputFile::RemoveDrafts(const std::string& path) {
  const std::filesystem::path file = std::filesystem::absolute(Target(path));
  const std::string prefix = file.filename().string() + kDraftInfix;
  for (const auto& entry : std::filesystem::directory_iterator(file.parent_path())) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && name.size() > prefix.size() &&
        name.find_first_not_of("0123456789", prefix.size()) == std::string::npos) {
      unlink(entry.path().c_str());
    }
  }
}

void OutputFile::OpenDraft(mode_t mode) {
  const std::string name = path_ + kDraftInfix + std::to_string(std::random_device()());
  fd_ = internal::UniqueFd(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  Check(static_cast<bool>(fd_));
  draft_ = name;
}

void OutputFile::Check(bool succeeded) const {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
}

}  // namespace shapecache::text
