#include "server/host/peer_user.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <system_error>

#include "core/os/unique_fd.h"
#include "core/os/unix_socket.h"

namespace shapecache::server {
namespace {

uid_t OverflowUid() {
  constexpr uid_t kDefault = 65534;
  uid_t uid = 0;
  return std::ifstream("/proc/sys/kernel/overflowuid") >> uid ? uid : kDefault;
}

// True of the initial user namespace.
bool EveryUserIsMapped() {
  std::ifstream map("/proc/self/uid_map");
  uint64_t mapped = 0;
  for (uint64_t inside = 0, outside = 0, count = 0; map >> inside >> outside >> count;) {
    mapped += count;
  }
  return mapped == std::numeric_limits<uid_t>::max();
}

bool PeerIsInThisUserNamespace(int connection, pid_t pid) {
  constexpr int kPeerPidfd = 77;  // SO_PEERPIDFD. Kernels before 6.5 refuse it.
  int fd = -1;
  socklen_t size = sizeof(fd);
  if (getsockopt(connection, SOL_SOCKET, kPeerPidfd, &fd, &size) != 0) return false;
  const internal::UniqueFd peer(fd);
  std::error_code unreadable;
  const bool same = std::filesystem::equivalent("/proc/" + std::to_string(pid) + "/ns/user",
                                                "/proc/self/ns/user", unreadable);
  // If the peer has exited, `pid` may have named another process.
  pollfd exited{.fd = peer.get(), .events = POLLIN};
  return same && poll(&exited, 1, 0) == 0;
}

}  // namespace

bool PeerIsOwnerOrRoot(int connection) {
  static const uid_t overflow_uid = OverflowUid();
  const ucred peer = internal::CredentialsOfPeer(connection);
  if (peer.uid != 0 && peer.uid != geteuid()) return false;
  return peer.uid != overflow_uid || EveryUserIsMapped() ||
         PeerIsInThisUserNamespace(connection, peer.pid);
}

}  // namespace shapecache::server
