#include "core/os/unique_fd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "shapecache/error.h"

namespace shapecache::internal {

UniqueFd::~UniqueFd() {
  if (fd_ >= 0) close(fd_);
}

std::pair<UniqueFd, UniqueFd> CreateSocketPair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    ThrowErrno("cannot create a pair of sockets");
  }
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

std::pair<UniqueFd, UniqueFd> CreatePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowErrno("cannot create a pipe");
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

void ThrowErrno(const std::string& what) {
  const int error = errno;
  const bool denied = error == EACCES || error == EPERM;
  throw Error(denied ? ErrorCode::kPermissionDenied : ErrorCode::kUnavailable,
              what + ": " + std::generic_category().message(error));
}

}  // namespace shapecache::internal
