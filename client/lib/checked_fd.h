// The library runs inside somebody else's program, which may close any of our descriptors and then
// open another file under the same number.
#pragma once

#include <sys/types.h>

#include <utility>

#include "core/os/unique_fd.h"

namespace shapecache::internal {

// Owns a descriptor for as long as its number still refers to the original file, judged by device
// and inode. After that, it never uses or closes the number.
//
// Not thread-safe. It cannot notice a close that another thread makes between Get and the use.
class CheckedFd {
 public:
  CheckedFd() = default;
  explicit CheckedFd(UniqueFd fd) noexcept;
  CheckedFd(CheckedFd&& other) noexcept
      : fd_(std::exchange(other.fd_, -1)), identity_(std::exchange(other.identity_, {})) {}
  CheckedFd& operator=(CheckedFd other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(identity_, other.identity_);
    return *this;
  }
  ~CheckedFd();

  // Returns the descriptor, or -1 if there is none or it is no longer ours. Makes a system call.
  [[nodiscard]] int Get() noexcept;

 private:
  using Identity = std::pair<dev_t, ino_t>;

  // Returns zeros if `fd` is not open.
  static Identity IdentityOf(int fd) noexcept;

  int fd_ = -1;
  Identity identity_;
};

}  // namespace shapecache::internal
