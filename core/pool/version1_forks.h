#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdint>

namespace shapecache::internal {

// Keeps forks safe for libraries of protocol version 1, whose children make their own leases.
//
// Such a parent takes a read lock on the runtime directory's fork.lock before it forks. The child
// sends that lock along with its lease, and the daemon closes it once it has added the lease. So if
// a scan misses an inherited hold, then the lock is still held after the scan, or the child has
// been added since the scan began, or the child is dead.
//
// Thread-safe.
class Version1Forks {
 public:
  // See PoolOptions for `fork_lock_fd`.
  explicit Version1Forks(int fork_lock_fd) : fork_lock_fd_(fork_lock_fd) {}

  // Call after adding a child's lease, and before closing the lock that came with it.
  void CountChild() noexcept { ++children_; }
  [[nodiscard]] uint64_t children() const noexcept { return children_; }

  // Whether a scan that has just ended may have missed a child's holds. `children_before` is what
  // children() returned before the scan began.
  [[nodiscard]] bool ScanMayHaveMissedChild(uint64_t children_before) const noexcept {
    return MayBeLocked() || children() != children_before;
  }

 private:
  [[nodiscard]] bool MayBeLocked() const noexcept {
    if (fork_lock_fd_ < 0) return false;
    struct flock probe = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(fork_lock_fd_, F_OFD_GETLK, &probe) != 0 || probe.l_type != F_UNLCK) return true;
    // Once the file is deleted, a parent may be locking another one of the same name.
    struct stat status {};
    return fstat(fork_lock_fd_, &status) != 0 || status.st_nlink == 0;
  }

  const int fork_lock_fd_;
  std::atomic<uint64_t> children_ = 0;
};

}  // namespace shapecache::internal
