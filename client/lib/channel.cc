#include "client/lib/channel.h"

#include <grp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "core/os/descriptor_message.h"
#include "core/os/standard_streams.h"
#include "core/os/unix_socket.h"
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

bool HungUp(int fd) noexcept {
  pollfd status{.fd = fd};
  return poll(&status, 1, 0) > 0 && (status.revents & POLLHUP) != 0;
}

Channel Channel::Connect(const std::string& path) {
  const StandardStreamsGuard guard;
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd || !ConnectToPath(fd.get(), path)) ThrowUnreachable(path);
  return Channel(CheckedFd(std::move(fd)));
}

void Channel::Send(FrameWriter& request) {
  const std::span<const std::byte> bytes = request.Finish(sequence_ + 1);
  unsent_.insert(unsent_.end(), bytes.begin(), bytes.end());
  awaited_ = request.type();
  ++sequence_;
  state_ = State::kReplyDue;
  Flush(Socket());
}

void Channel::SendFirstWithoutReply(FrameWriter& frame) {
  Send(frame);  // A new socket takes so few bytes whole or not at all.
  state_ = unsent_.empty() ? State::kIdle : State::kLost;
}

void Channel::Notify(FrameWriter& frame) {
  const std::span<const std::byte> bytes = frame.Finish(sequence_);
  unsent_.insert(unsent_.end(), bytes.begin(), bytes.end());
  Flush(Socket());
}

std::optional<Frame> Channel::Await(Clock::time_point until) {
  for (bool ready = true; ready && !lost();) {
    ready = Wait(Socket(), until);
    const int socket = Socket();
    Flush(socket);
    while (!lost() && Receive(socket)) {
      if (std::optional<Frame> reply = TakeReply()) return reply;
    }
  }
  return std::nullopt;
}

bool Channel::Probe() noexcept {
  if (HungUp(Socket())) state_ = State::kLost;
  return !lost();
}

void Channel::StopSending() noexcept {
  if (!lost()) shutdown(Socket(), SHUT_WR);
  state_ = State::kLost;
}

void Channel::Close() noexcept {
  state_ = State::kLost;
  socket_ = {};
}

int Channel::Socket() noexcept {
  const int socket = socket_.Get();
  if (socket < 0) state_ = State::kLost;
  return socket;
}

bool Channel::Wait(int socket, Clock::time_point until) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now()).count();
  if (left <= 0 || socket < 0) return false;
  pollfd wanted{.fd = socket, .events = POLLIN};
  if (!unsent_.empty()) wanted.events |= POLLOUT;
  const MutexUnlock unlock(process_mutex);
  return spinner_.Poll(wanted) ||
         poll(&wanted, 1, static_cast<int>(std::min<int64_t>(left, INT_MAX))) > 0;
}

void Channel::Flush(int socket) noexcept {
  if (unsent_.empty() || lost()) return;
  const ssize_t sent = send(socket, unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent >= 0) unsent_.erase(unsent_.begin(), unsent_.begin() + sent);
  if (sent < 0 && !WouldBlock()) state_ = State::kLost;
}

bool Channel::Receive(int socket) {
  std::optional<StandardStreamsGuard> guard;
  // Only these replies bring descriptors.
  if (awaited_ == FrameType::kHello || awaited_ == FrameType::kMissQueue) guard.emplace();
  DescriptorMessage message(inbox_.Space());
  const ssize_t size = recvmsg(socket, message.header(), MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  if (size <= 0) {
    if (size == 0 || !WouldBlock()) state_ = State::kLost;
    return false;
  }
  inbox_.Received(size);
  for (UniqueFd& fd : message.TakeDescriptors()) descriptors_.push_back(std::move(fd));
  return true;
}

std::optional<Frame> Channel::TakeReply() try {
  std::optional<Frame> reply = inbox_.Next();
  // Only a refusal is out of sequence, and the daemon reads nothing after one.
  if (reply) state_ = reply->header.sequence == sequence_ ? State::kIdle : State::kLost;
  return reply;
} catch (const Error&) {
  state_ = State::kLost;
  return std::nullopt;
}

}  // namespace shapecache::internal
