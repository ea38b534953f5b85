#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/os/unique_fd.h"

namespace shapecache::server {

// Who may connect.
struct SocketAccess {
  std::optional<gid_t> group;  // Default: the one that the system gives a new file.
  mode_t mode = 0660;
};

// The daemon's claim on its directory, and the files that it puts there.
//
// Expects a umask of 0. Whatever fails throws Error with the path, the cause and a remedy.
class RuntimeDirectory {
 public:
  // Creates the directory if it is missing, and locks it. Touches nothing if a daemon has the lock.
  RuntimeDirectory(std::string path, SocketAccess access);
  RuntimeDirectory(const RuntimeDirectory&) = delete;
  RuntimeDirectory& operator=(const RuntimeDirectory&) = delete;
  // Removes the files, and the directory too if it is new and Keep was not called.
  ~RuntimeDirectory();

  // These replace what a killed daemon left, and give the new file the sockets' group and mode.
  [[nodiscard]] internal::UniqueFd CreateFile(const std::string& name);
  // The socket does not listen yet, so nobody can connect before its group is set.
  [[nodiscard]] internal::UniqueFd BindSocket(const std::string& name);

  // For when workers may have found the directory: a container's mount would not follow a new one.
  void Keep() { remove_directory_ = false; }

  // Takes the shared flock that makes systemd-tmpfiles skip a directory. The constructor tries it
  // too, but fails while a cleaner is at work there. It never waits, since any user can hold it up.
  void TryLockAgainstCleaners() const;

  // The path of one of the daemon's files that now leads to another file, or to none.
  [[nodiscard]] std::optional<std::string> FindLostFile() const;

 private:
  struct OwnFile {
    [[nodiscard]] bool IsLost() const;

    std::string path;
    internal::UniqueFd inode;  // While it is open, no other file can get its number.
  };

  void MakeDirectory();
  void Lock();
  void Adopt(const std::string& path);
  void SetGroup(const std::string& path) const;

  std::string path_;
  SocketAccess access_;
  bool remove_directory_ = false;
  internal::UniqueFd directory_;
  internal::UniqueFd lock_;
  std::vector<OwnFile> files_;
};

// Makes a bound socket listen, and returns it. `name` is for the message if that fails.
internal::UniqueFd Listen(internal::UniqueFd socket, const std::string& name);

}  // namespace shapecache::server
