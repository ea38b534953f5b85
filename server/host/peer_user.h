#pragma once

namespace shapecache::server {

// Whether the peer of a Unix socket is known to be this process's user, or root.
//
// A user namespace reports every user that it does not map as the overflow uid, usually 65534. A
// peer with that uid therefore counts only if it is shown to run inside this namespace.
[[nodiscard]] bool PeerIsOwnerOrRoot(int connection);

}  // namespace shapecache::server
