#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/os/unique_fd.h"

namespace shapecache::server {

// The group and the mode of the daemon's sockets, which decide who may connect.
struct SocketAccess {
  std::optional<gid_t> group;  // Default: the one that the system gives a new file.
  mode_t mode = 0660;
};

// Locks the runtime directory, so that only one daemon uses it, and owns the files that the daemon
// creates there.
//
// Expects a umask of 0. Any failure throws Error with the path, the cause and a remedy.
class RuntimeDirectory {
 public:
  // Creates the directory if it is missing, and locks it. If another daemon has the lock, it throws
  // and changes nothing.
  RuntimeDirectory(std::string path, SocketAccess access);
  RuntimeDirectory(const RuntimeDirectory&) = delete;
  RuntimeDirectory& operator=(const RuntimeDirectory&) = delete;
  // Removes the daemon's files. It also removes the directory, if the constructor created it and
  // Keep was not called.
  ~RuntimeDirectory();

  // These two create a file with the group and mode of SocketAccess. They replace a stale one that
  // a killed daemon has left.
  [[nodiscard]] internal::UniqueFd CreateFile(const std::string& name);
  // The socket does not listen yet, so nobody can connect before its group is set.
  [[nodiscard]] internal::UniqueFd BindSocket(const std::string& name);

  // Leaves the directory in place at exit. Call it once workers may have found the directory, since
  // a container that has mounted it would not see a new one at the same path.
  void Keep() { remove_directory_ = false; }

  // Tries to take a shared flock on the directory, which makes systemd-tmpfiles skip it. The
  // constructor tries too, but that fails while such a cleaner is at work there, so call this
  // periodically. It never waits, since any user could hold the lock for ever.
  void TryLockAgainstCleaners() const;

  // Returns the path of a file of the daemon's that has been removed or replaced, or nullopt if all
  // are in place.
  [[nodiscard]] std::optional<std::string> FindLostFile() const;

 private:
  struct OwnFile {
    [[nodiscard]] bool IsLost() const;

    std::string path;
    internal::UniqueFd inode;  // Kept open, so that no other file can reuse the inode number.
  };

  void MakeDirectory();
  void Lock();
  // Adds the file at `path` to `files_`, to be watched and removed at exit.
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
