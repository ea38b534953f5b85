#include "server/host/runtime_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/os/runtime_dir.h"
#include "core/os/unix_socket.h"
#include "server/log.h"
#include "shapecache/error.h"

namespace shapecache::server {
namespace {

using internal::UniqueFd;

constexpr const char* kDaemonLockName = "daemon.lock";
constexpr const char* kUseAnother = "give --runtime-dir a directory that this user can write to";
constexpr int kLockAttempts = 8;
// A rule of systemd-tmpfiles that names this very directory ignores its flock. Such a rule still
// spares live sockets, and regular files that have this bit.
constexpr mode_t kSpareFromCleaners = S_ISVTX;

[[noreturn]] void Fail(const std::string& problem, const std::string& remedy = kUseAnother) {
  throw Error(ErrorCode::kUnavailable, problem + "; " + remedy);
}

[[noreturn]] void FailWithErrno(const char* action, const std::string& path,
                                const char* remedy = kUseAnother) {
  const std::string cause = std::generic_category().message(errno);
  Fail(std::string("cannot ") + action + " " + path + ": " + cause, remedy);
}

std::optional<struct stat> Lstat(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

// Anyone can create a name under /tmp, and could then stand in for the daemon.
void RequirePrivate(const std::string& path) {
  const std::optional<struct stat> status = Lstat(path);
  if (!status || !S_ISDIR(status->st_mode) || status->st_uid != geteuid() ||
      (status->st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    Fail(path + " is not a real directory that only this user can enter",
         "remove it, or give --runtime-dir another directory");
  }
}

// Leaves alone a file of another type, which no daemon can have made.
void RemoveStale(const std::string& path, mode_t type) {
  const std::optional<struct stat> status = Lstat(path);
  if (!status) return;
  if ((status->st_mode & S_IFMT) != type) {
    Fail(path + " is in the way, and was not made by shapecached", "move or remove it");
  }
  if (unlink(path.c_str()) != 0) FailWithErrno("replace", path);
}

}  // namespace

RuntimeDirectory::RuntimeDirectory(std::string path, SocketAccess access)
    : path_(std::move(path)), access_(access) {
  internal::SocketPath(path_, internal::kClientSocketName);  // Throws if it is too long.
  MakeDirectory();
  directory_ = UniqueFd(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  TryLockAgainstCleaners();
  Lock();
}

RuntimeDirectory::~RuntimeDirectory() {
  // The lock's file goes last. A file that is no longer ours belongs to a newer daemon.
  for (auto file = files_.rbegin(); file != files_.rend(); ++file) {
    if (!file->IsLost()) unlink(file->path.c_str());
  }
  if (remove_directory_) rmdir(path_.c_str());
}

void RuntimeDirectory::TryLockAgainstCleaners() const {
  flock(directory_.get(), LOCK_SH | LOCK_NB);
}

std::optional<std::string> RuntimeDirectory::FindLostFile() const {
  for (const OwnFile& file : files_) {
    if (file.IsLost()) return file.path;
  }
  return std::nullopt;
}

bool RuntimeDirectory::OwnFile::IsLost() const {
  struct stat found {};
  struct stat own {};
  // Any other failure, such as a shortage of memory, says nothing about the file.
  if (lstat(path.c_str(), &found) != 0 || fstat(inode.get(), &own) != 0) {
    return errno == ENOENT || errno == ENOTDIR || errno == ESTALE;
  }
  return found.st_dev != own.st_dev || found.st_ino != own.st_ino;
}

void RuntimeDirectory::MakeDirectory() {
  const bool under_tmp = geteuid() != 0 && path_ == internal::DefaultRuntimeDir();
  remove_directory_ = mkdir(path_.c_str(), under_tmp ? 0700 : 0755) == 0;
  if (!remove_directory_ && errno != EEXIST) {
    FailWithErrno("create", path_, errno == ENOENT ? "create its parent first" : kUseAnother);
  }
  if (!under_tmp) return;
  RequirePrivate(path_);
  if (access_.group) {
    Log(Severity::kWarning,
        path_ + " is private to this user: --socket-group needs another --runtime-dir");
  }
}

void RuntimeDirectory::Lock() {
  const std::string path = path_ + "/" + kDaemonLockName;
  for (int attempt = 0; attempt < kLockAttempts; ++attempt) {
    // Private, since whoever can open the file can lock it.
    UniqueFd file(
        open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600 | kSpareFromCleaners));
    if (!file) FailWithErrno("open", path);
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) FailWithErrno("lock", path);
      break;
    }
    // A stopping daemon removes the file, and a lock on a removed file keeps nobody out.
    struct stat status {};
    if (fstat(file.get(), &status) == 0 && status.st_nlink != 0) {
      lock_ = std::move(file);
      Adopt(path);
      return;
    }
  }
  Fail("another shapecached is running in " + path_,
       "stop it, or give --runtime-dir another directory");
}

UniqueFd RuntimeDirectory::CreateFile(const std::string& name) {
  const std::string path = path_ + "/" + name;
  RemoveStale(path, S_IFREG);
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) FailWithErrno("create", path);
  Adopt(path);
  SetGroup(path);
  if (fchmod(file.get(), access_.mode | kSpareFromCleaners) != 0) {
    FailWithErrno("set the mode of", path);
  }
  return file;
}

UniqueFd RuntimeDirectory::BindSocket(const std::string& name) {
  const std::string path = internal::SocketPath(path_, name);
  RemoveStale(path, S_IFSOCK);
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Linux gives the file the socket's own mode, so no chmod by name can be led astray.
  if (!fd || fchmod(fd.get(), access_.mode) != 0 || !internal::BindToPath(fd.get(), path)) {
    FailWithErrno("create", path);
  }
  Adopt(path);
  SetGroup(path);
  return fd;
}

void RuntimeDirectory::Adopt(const std::string& path) {
  UniqueFd inode(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!inode) FailWithErrno("open", path);
  files_.push_back({path, std::move(inode)});
}

void RuntimeDirectory::SetGroup(const std::string& path) const {
  if (access_.group && lchown(path.c_str(), static_cast<uid_t>(-1), *access_.group) != 0) {
    FailWithErrno("set the group of", path, "make this user a member of --socket-group");
  }
}

UniqueFd Listen(UniqueFd socket, const std::string& name) {
  if (listen(socket.get(), SOMAXCONN) != 0) internal::ThrowErrno("cannot listen on " + name);
  return socket;
}

}  // namespace shapecache::server
