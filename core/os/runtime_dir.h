// Where the daemon and its clients meet.
#pragma once

#include <string>
#include <vector>

namespace shapecache::internal {

inline constexpr const char* kClientSocketName = "client.sock";
inline constexpr const char* kGrpcSocketName = "grpc.sock";
// Only libraries of protocol version 1 use this. See Version1Forks.
inline constexpr const char* kForkLockName = "fork.lock";

// The daemon's default: /run/shapecache for root, else /tmp/shapecache-UID. The second does not
// depend on the environment, so that a login shell, cron and a service of one user all agree.
std::string DefaultRuntimeDir();

// Where a client looks, in order: `chosen` if not empty; else $SHAPECACHE_RUNTIME_DIR; else this
// user's default, if it exists and the user owns it, and then the system's.
std::vector<std::string> RuntimeDirCandidates(const std::string& chosen);

// Whether $SHAPECACHE_NO_DAEMON tells workers to look for none, and to use private copies quietly.
bool DaemonDeclined();

// For a path that is used again after the program may have changed its working directory. An empty
// one stays empty.
std::string AbsolutePath(const std::string& path);

// `dir`/`name`. Throws Error(kInvalidArgument), with a remedy, if a socket address cannot hold it.
std::string SocketPath(const std::string& dir, const std::string& name);

}  // namespace shapecache::internal
