#pragma once

#include <sys/socket.h>

namespace shapecache::server {

// Of the peer of a Unix socket. If they cannot be read, the pid is 0 and the ids are -1.
ucred CredentialsOfPeer(int connection);

// Whether the peer of a Unix socket is known to be this process's user, or root.
//
// A user namespace reports every user that it does not map as the overflow uid, usually 65534. A
// peer with that uid therefore counts only if it is shown to run inside this namespace.
[[nodiscard]] bool PeerIsOwnerOrRoot(int connection);

}  // namespace shapecache::server
