#include "core/os/runtime_dir.h"

#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "core/os/environment.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

constexpr const char* kSystemRuntimeDir = "/run/shapecache";

// Anyone can make a name in /tmp, and a stranger's daemon could answer with anything.
bool IsOwnDirectory(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

}  // namespace

std::string DefaultRuntimeDir() {
  const uid_t uid = geteuid();
  return uid == 0 ? kSystemRuntimeDir : "/tmp/shapecache-" + std::to_string(uid);
}

std::vector<std::string> RuntimeDirCandidates(const std::string& chosen) {
  if (!chosen.empty()) return {chosen};
  if (std::string dir = Environment("SHAPECACHE_RUNTIME_DIR"); !dir.empty()) return {dir};
  std::string own = DefaultRuntimeDir();
  if (own != kSystemRuntimeDir && IsOwnDirectory(own)) return {own, kSystemRuntimeDir};
  return {kSystemRuntimeDir};
}

bool DaemonDeclined() { return EnvironmentSwitch("SHAPECACHE_NO_DAEMON"); }

std::string AbsolutePath(const std::string& path) {
  std::error_code failed;
  const std::filesystem::path absolute = std::filesystem::absolute(path, failed);
  return failed ? path : absolute.string();
}

std::string SocketPath(const std::string& dir, const std::string& name) {
  constexpr size_t kLongest = sizeof(sockaddr_un::sun_path) - 1;
  std::string path = dir + "/" + name;
  if (path.size() > kLongest) {
    throw Error(ErrorCode::kInvalidArgument,
                "the socket path " + path + " is too long: it has " + std::to_string(path.size()) +
                    " bytes, and Linux allows " + std::to_string(kLongest) +
                    "; choose a shorter runtime directory");
  }
  return path;
}

}  // namespace shapecache::internal
