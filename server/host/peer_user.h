#pragma once

namespace shapecache::server {

// Returns whether the peer of a Unix socket is known to be this process's user, or root.
//
// A user namespace reports every user that it does not map as the overflow uid, usually 65534. If
// the daemon runs as that uid too, a peer that seems to have it counts only if the namespace maps
// every user, or the peer is shown to run inside the namespace.
[[nodiscard]] bool PeerIsOwnerOrRoot(int connection);

}  // namespace shapecache::server
