#include "client/lib/channel.h"

#include <grp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "core/os/descriptor_message.h"
#include "shapecache/error.h"

namespace shapecache::internal {
namespace {

std::string GroupName(gid_t gid) {
  std::array<char, 4096> buffer{};
  group entry{};
  group* found = nullptr;
  getgrgid_r(gid, &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? std::to_string(gid) : '"' + std::string(entry.gr_name) + '"';
}

[[noreturn]] void ThrowUnreachable(const std::string& path) {
  const int error = errno;
  const std::string what = "cannot reach the daemon at " + path;
  if (error == ENOENT || error == ECONNREFUSED) {
    throw Error(
        ErrorCode::kUnavailable,
        what + ": nothing listens there (start shapecached, or set SHAPECACHE_RUNTIME_DIR)");
  }
  if (error == EACCES) {
    struct stat status {};
    throw Error(
        ErrorCode::kPermissionDenied,
        what + ": permission denied (" +
            (stat(path.c_str(), &status) == 0 ? "the socket's group is " + GroupName(status.st_gid)
                                              : "this user may not enter its directory") +
            ")");
  }
  errno = error;
  ThrowErrno(what);
}

bool WouldBlock() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

bool HungUp(const UniqueFd& socket) noexcept {
  pollfd status{.fd = socket.get()};
  return !socket || poll(&status, 1, 0) > 0;
}

Channel Channel::Connect(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  UniqueFd fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd || connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    ThrowUnreachable(path);
  }
  return Channel(std::move(fd));
}

void Channel::SayHello(const Hello& hello, std::span<const int> descriptors) {
  FrameWriter frame(FrameType::kHello);
  PutHello(frame, hello);
  DescriptorMessage message(frame.Finish(sequence_), descriptors);
  // A new socket takes so few bytes whole or not at all.
  if (sendmsg(socket_.get(), message.header(), MSG_NOSIGNAL) < 0) {
    ThrowErrno("cannot greet the daemon");
  }
  reply_due_ = hello.inherited_generation == 0;
}

void Channel::Send(FrameWriter& request) {
  const std::span<const std::byte> bytes = request.Finish(++sequence_);
  unsent_.assign(bytes.begin(), bytes.end());
  reply_due_ = true;
  Flush();
}

void Channel::Flush() noexcept {
  if (unsent_.empty()) return;
  const ssize_t sent = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent >= 0) unsent_.erase(unsent_.begin(), unsent_.begin() + sent);
  if (sent < 0 && !WouldBlock()) lost_ = true;
}

bool Channel::Receive() {
  DescriptorMessage message(inbox_.Space());
  const ssize_t size = recvmsg(socket_.get(), message.header(), MSG_CMSG_CLOEXEC);
  if (size <= 0) {
    if (size == 0 || !WouldBlock()) lost_ = true;
    return false;
  }
  inbox_.Received(size);
  for (UniqueFd& fd : message.TakeDescriptors()) descriptors_.push_back(std::move(fd));
  return true;
}

std::optional<Frame> Channel::TakeReply() try {
  std::optional<Frame> reply = inbox_.Next();
  if (!reply) return std::nullopt;
  reply_due_ = false;
  // Only a refusal is out of sequence, and the daemon reads nothing after one.
  if (reply->header.sequence != sequence_) lost_ = true;
  return reply;
} catch (const Error&) {
  lost_ = true;
  return std::nullopt;
}

std::optional<Frame> Channel::Await(Clock::time_point deadline, ProcessLock& lock) {
  while (!lost_) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left > 0) {
      pollfd wanted{.fd = socket_.get(), .events = POLLIN};
      if (!unsent_.empty()) wanted.events |= POLLOUT;
      const Unlocked unlocked(lock);
      if (!spinner_.Poll(wanted)) {
        poll(&wanted, 1, static_cast<int>(std::min<int64_t>(left, INT_MAX)));
      }
    }
    Flush();
    while (Receive()) {
      if (std::optional<Frame> reply = TakeReply()) return reply;
    }
    if (left <= 0) break;
  }
  return std::nullopt;
}

bool Channel::Probe() noexcept {
  if (HungUp(socket_)) lost_ = true;
  return !lost_;
}

UniqueFd Channel::Close() noexcept {
  lost_ = true;
  return std::move(socket_);
}

}  // namespace shapecache::internal
