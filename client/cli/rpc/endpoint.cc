#include "client/cli/rpc/endpoint.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include <fmt/format.h>

#include "core/os/runtime_dir.h"
#include "core/os/unix_socket.h"
#include "shapecache/error.h"

namespace shapecache::cli {
namespace {

Error ConnectError(const std::string& path, int error) {
  if (error == ENOENT || error == ECONNREFUSED) {
    return {ErrorCode::kUnavailable,
            fmt::format("no daemon is listening at {}: start shapecached, or name its directory "
                        "with --runtime-dir",
                        path)};
  }
  if (error != EACCES && error != EPERM) {
    return {ErrorCode::kUnavailable, fmt::format("cannot reach the daemon at {}: {}", path,
                                                 std::generic_category().message(error))};
  }
  struct stat file {};
  const std::string obstacle = stat(path.c_str(), &file) == 0
                                   ? fmt::format("the socket has uid {}, gid {} and mode {:04o}",
                                                 file.st_uid, file.st_gid, file.st_mode & 0777)
                                   : "its directory is closed to this user";
  return {ErrorCode::kPermissionDenied,
          fmt::format("cannot reach the daemon at {}: permission denied ({}): join the daemon's "
                      "--socket-group",
                      path, obstacle)};
}

LocalConnection Connect(const std::string& dir) {
  const std::string path = internal::SocketPath(dir, internal::kGrpcSocketName);
  SocketAttempt attempt = TryToConnect(path);
  if (attempt.error != 0) throw ConnectError(path, attempt.error);
  return {std::move(attempt.socket), dir, path, attempt.peer};
}

}  // namespace

SocketAttempt TryToConnect(const std::string& path) {
  internal::UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd) internal::ThrowErrno("cannot make a socket");
  if (!internal::ConnectToPath(fd.get(), path)) return {.error = errno};
  const pid_t peer = internal::CredentialsOfPeer(fd.get()).pid;
  return {.socket = std::move(fd), .peer = peer};
}

LocalConnection ConnectLocally(const std::string& runtime_dir) {
  std::optional<Error> failure;
  for (const std::string& dir : internal::RuntimeDirCandidates(runtime_dir)) {
    try {
      return Connect(dir);
    } catch (const Error& error) {
      // A refusal says more than an absence.
      if (!failure || error.code() == ErrorCode::kPermissionDenied) failure = error;
    }
  }
  throw Error(failure.value());
}

}  // namespace shapecache::cli
