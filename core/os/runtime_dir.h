// The runtime directory, in which the daemon creates its sockets and clients look for them.
#pragma once

#include <string>
#include <vector>

namespace shapecache::internal {

inline constexpr const char* kClientSocketName = "client.sock";
inline constexpr const char* kGrpcSocketName = "grpc.sock";
// Only libraries of protocol version 1 use this. See Version1Forks.
inline constexpr const char* kForkLockName = "fork.lock";

// Returns the daemon's default directory: /run/shapecache for root, and /tmp/shapecache-UID for
// other users. It does not depend on the environment, so that one user's login shell, cron jobs and
// services all agree.
std::string DefaultRuntimeDir();

// Returns the directories that a client tries, in order. If `chosen` is not empty, it is the only
// one, and failing that $SHAPECACHE_RUNTIME_DIR is. Otherwise they are this user's default, if it
// exists and the user owns it, and then /run/shapecache.
std::vector<std::string> RuntimeDirCandidates(const std::string& chosen);

// Whether $SHAPECACHE_NO_DAEMON is on. Workers then look for no daemon, and use private copies
// without a warning.
bool DaemonDeclined();

// Makes `path` absolute, so that it stays right if the program changes its working directory. An
// empty path stays empty.
std::string AbsolutePath(const std::string& path);

// Returns `dir`/`name`. Throws Error(kInvalidArgument) if that is too long for a socket address,
// with a message that asks for a shorter directory.
std::string SocketPath(const std::string& dir, const std::string& name);

}  // namespace shapecache::internal
