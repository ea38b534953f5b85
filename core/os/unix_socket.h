#pragma once

#include <sys/socket.h>

#include <string>

namespace shapecache::internal {

// Like connect and bind, these return false and set errno if they fail.
[[nodiscard]] bool ConnectToPath(int socket, const std::string& path) noexcept;
[[nodiscard]] bool BindToPath(int socket, const std::string& path) noexcept;

// Returns the peer's SO_PEERCRED. The pid is 0 if the peer is not visible in this PID namespace. If
// the credentials cannot be read, the pid is 0, and the uid and gid are -1.
ucred CredentialsOfPeer(int socket) noexcept;

}  // namespace shapecache::internal
