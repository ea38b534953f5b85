#include "core/os/unique_fd.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "shapecache/error.h"

namespace shapecache::internal {

UniqueFd::~UniqueFd() {
  if (fd_ >= 0) close(fd_);
}

void ThrowErrno(const std::string& what) {
  const int error = errno;
  const bool denied = error == EACCES || error == EPERM;
  throw Error(denied ? ErrorCode::kPermissionDenied : ErrorCode::kUnavailable,
              what + ": " + std::generic_category().message(error));
}

}  // namespace shapecache::internal
