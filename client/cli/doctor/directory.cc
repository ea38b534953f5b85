#include "client/cli/doctor/directory.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <set>
#include <system_error>

#include <fmt/format.h>

#include "client/cli/rpc/endpoint.h"
#include "core/os/runtime_dir.h"
#include "shapecache/error.h"

namespace shapecache::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStartOrName =
    "start shapecached, or set SHAPECACHE_RUNTIME_DIR to the daemon's --runtime-dir; a container "
    "must also mount that directory";

DirectoryReport Fault(std::string text, std::string remedy, bool connects = false) {
  return {{Finding::Verdict::kFault, "directory", std::move(text), std::move(remedy)}, connects};
}

std::string DescribeAccess(const struct stat& file) {
  return fmt::format("owner {}, group {} and mode {:04o}", DescribeUser(file.st_uid),
                     DescribeGroup(file.st_gid), file.st_mode & 0777);
}

// The outermost directory on the way that this user may not enter.
DirectoryReport ClosedDirectory(const std::string& directory) {
  fs::path closed;
  for (const fs::path& part : fs::path(internal::AbsolutePath(directory))) {
    closed /= part;
    if (eaccess(closed.c_str(), X_OK) != 0) break;
  }
  struct stat status {};
  stat(closed.c_str(), &status);
  return Fault(
      fmt::format("this user may not enter {}, which has {}", closed.string(),
                  DescribeAccess(status)),
      "open it with `chmod a+x`, or give the daemon a --runtime-dir that its workers can reach");
}

DirectoryReport ClosedSocket(const std::string& path, const struct stat& socket) {
  const std::string found = fmt::format("{} has {}", path, DescribeAccess(socket));
  if ((socket.st_mode & S_IWGRP) == 0) {
    return Fault(found + ", so not even its group may connect",
                 "start the daemon with --socket-mode 0660");
  }
  if (socket.st_gid == getegid() || group_member(socket.st_gid) != 0) {
    return Fault(found + ", and this user is refused although it is in that group",
                 "look for an access list, or a security module such as SELinux");
  }
  return Fault(found + ", and this process is not in that group",
               fmt::format("add the user to group {0} and log in again, give a container "
                           "`--group-add {0}`, or start the daemon with another --socket-group",
                           socket.st_gid));
}

bool IsPaused(pid_t pid) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("State:")) return line.find("stop") != std::string::npos;
  }
  return false;
}

DirectoryReport ExamineSocket(const std::string& path, const struct stat& socket) {
  const SocketAttempt attempt = TryToConnect(path);
  if (attempt.error == EACCES || attempt.error == EPERM) return ClosedSocket(path, socket);
  if (attempt.error == ECONNREFUSED) {
    return Fault(path +
                     " is a stale socket: nothing listens on it. Its daemon was killed, or is "
                     "still in its --preload",
                 "start shapecached, which replaces the socket; the kernel's log tells if the last "
                 "one ran out of memory");
  }
  if (attempt.error != 0) {
    return Fault(fmt::format("cannot connect to {}: {}", path,
                             std::generic_category().message(attempt.error)),
                 "if the daemon hangs, restart it; its workers keep their handles");
  }
  if (IsPaused(attempt.peer)) {
    return Fault(fmt::format("the daemon at {}, pid {}, is stopped by a signal or a debugger", path,
                             attempt.peer),
                 fmt::format("resume it with `kill -CONT {}`", attempt.peer), /*connects=*/true);
  }
  return {{Finding::Verdict::kOk, "directory",
           fmt::format("a daemon listens on {}, which has {}", path, DescribeAccess(socket))},
          /*connects=*/true};
}

}  // namespace

DirectoryReport ExamineDirectory(const std::string& directory) try {
  const std::string path = internal::SocketPath(directory, internal::kClientSocketName);
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) return ExamineSocket(path, status);
  if (errno == EACCES) return ClosedDirectory(directory);
  if (stat(directory.c_str(), &status) != 0) {
    return Fault(directory + " does not exist", kStartOrName);
  }
  if (!S_ISDIR(status.st_mode)) return Fault(directory + " is not a directory", kStartOrName);
  return Fault(directory + " has no client.sock: its daemon has stopped, or none ever ran there",
               kStartOrName);
} catch (const Error& error) {
  return Fault(error.what(), kStartOrName);
}

std::vector<std::string> DirectoriesWithDaemons() {
  std::set<fs::path> sockets;
  std::ifstream table("/proc/net/unix");
  for (std::string line; std::getline(table, line);) {
    if (const size_t path = line.find(" /"); path != std::string::npos) {
      sockets.insert(line.substr(path + 1));
    }
  }
  std::vector<std::string> directories;
  for (const fs::path& socket : sockets) {
    if (socket.filename() == internal::kClientSocketName &&
        sockets.contains(socket.parent_path() / internal::kGrpcSocketName)) {
      directories.push_back(socket.parent_path());
    }
  }
  return directories;
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread looks names up.
std::string DescribeUser(uid_t uid) {
  const passwd* user = getpwuid(uid);
  return user == nullptr ? std::to_string(uid) : fmt::format("{} ({})", uid, user->pw_name);
}

std::string DescribeGroup(gid_t gid) {
  const group* found = getgrgid(gid);
  return found == nullptr ? std::to_string(gid) : fmt::format("{} ({})", gid, found->gr_name);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace shapecache::cli
