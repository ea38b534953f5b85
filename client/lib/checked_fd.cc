#include "client/lib/checked_fd.h"

#include <fcntl.h>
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

StandardStreamsGuard::StandardStreamsGuard() noexcept {
  for (UniqueFd& placeholder : placeholders_) {
    // Reading or writing an O_PATH descriptor fails just as it does for a closed one.
    UniqueFd lowest(open("/", O_PATH | O_CLOEXEC));
    if (!lowest || lowest.get() > STDERR_FILENO) return;
    placeholder = std::move(lowest);
  }
}

}  // namespace shapecache::internal
