#include "core/arena/lease_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <string>

#include "core/os/mapping.h"

namespace shapecache::internal {

uint32_t HoldsThatFit(size_t size) noexcept {
  const size_t cell_bytes = size - std::min(size, LeaseSizeFor(0));
  return std::min<size_t>(cell_bytes / (2 * sizeof(LeaseCell)), UINT32_MAX / 2);
}

UniqueFd CreateLeaseFile(uint32_t needed, uint32_t wanted) {
  const size_t allowed = std::min(LeaseFileSizeFor(wanted), FileSizeLimit());
  UniqueFd file = CreateMemoryFile("shapecache-lease", std::max(LeaseSizeFor(needed), allowed));
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) ThrowErrno("cannot lock a lease");
  return file;
}

UniqueFd ReopenLeaseFile(int locked) {
  // Without O_NONBLOCK, the file's owner could make this wait by calling fcntl(F_SETLEASE).
  const std::string path = "/proc/self/fd/" + std::to_string(locked);
  return UniqueFd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

bool LeaseFileInUse(int reopened) noexcept { return flock(reopened, LOCK_SH | LOCK_NB) != 0; }

}  // namespace shapecache::internal
