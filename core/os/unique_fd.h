#pragma once

#include <string>
#include <utility>

namespace shapecache::internal {

// Owns a file descriptor.
class UniqueFd {
 public:
  UniqueFd() = default;
  // A negative `fd` gives an empty owner, so a failed call's result can be passed as it is.
  explicit UniqueFd(int fd) noexcept : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.Release()) {}
  UniqueFd& operator=(UniqueFd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd();

  [[nodiscard]] int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }
  [[nodiscard]] int Release() noexcept { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// Creates two connected Unix sockets of `type`, which do not block and are closed on exec.
std::pair<UniqueFd, UniqueFd> CreateSocketPair(int type);
// Creates a pipe, and returns its reading end and its writing end. Both are closed on exec.
std::pair<UniqueFd, UniqueFd> CreatePipe();

// Throws an Error that reads "<what>: <errno's text>". Its code is kPermissionDenied for EACCES and
// EPERM, and otherwise kUnavailable.
[[noreturn]] void ThrowErrno(const std::string& what);

}  // namespace shapecache::internal
