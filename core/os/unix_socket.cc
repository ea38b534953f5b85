#include "core/os/unix_socket.h"

#include <sys/un.h>

#include <cerrno>

namespace shapecache::internal {
namespace {

// `call` is connect or bind.
bool CallWithAddress(decltype(connect)* call, int socket, const std::string& path) noexcept {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  path.copy(address.sun_path, path.size());
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

bool ConnectToPath(int socket, const std::string& path) noexcept {
  return CallWithAddress(connect, socket, path);
}

bool BindToPath(int socket, const std::string& path) noexcept {
  return CallWithAddress(bind, socket, path);
}

ucred CredentialsOfPeer(int socket) noexcept {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace shapecache::internal
