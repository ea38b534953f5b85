#include "client/lib/checked_fd.h"

#include <sys/stat.h>
#include <unistd.h>

#include "client/lib/defer_cancellation.h"

namespace shapecache::internal {

CheckedFd::CheckedFd(UniqueFd fd) noexcept : fd_(fd.Release()), identity_(IdentityOf(fd_)) {}

CheckedFd::~CheckedFd() {
  if (Get() < 0) return;
  const DeferCancellation defer_cancellation;
  close(fd_);
}

int CheckedFd::Get() noexcept {
  if (fd_ >= 0 && IdentityOf(fd_) != identity_) fd_ = -1;
  return fd_;
}

CheckedFd::Identity CheckedFd::IdentityOf(int fd) noexcept {
  struct stat status {};
  return fstat(fd, &status) == 0 ? Identity(status.st_dev, status.st_ino) : Identity();
}

}  // namespace shapecache::internal
