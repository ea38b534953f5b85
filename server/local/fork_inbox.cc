#include "server/local/fork_inbox.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <cerrno>
#include <exception>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/os/descriptor_message.h"
#include "core/wire/frame.h"

namespace shapecache::server {
namespace {

using internal::MutexLock;
using internal::UniqueFd;

// A kFork frame brings the child's lease, and the daemon's end of its connection.
constexpr size_t kForkDescriptors = 2;

// Room for some 16 frames, after which a parent waits. Descriptors in flight count against a limit
// for the sender's whole user, which forks beside a stopped daemon would otherwise use up.
constexpr int kSendBufferBytes = 6 << 10;

bool IsUnixStream(int fd) {
  const auto option = [fd](int name) {
    int value = -1;
    socklen_t size = sizeof value;
    getsockopt(fd, SOL_SOCKET, name, &value, &size);
    return value;
  };
  return option(SO_DOMAIN) == AF_UNIX && option(SO_TYPE) == SOCK_STREAM;
}

// Makes the family's sends fail from now on. What it has sent already can still be received.
void RefuseMore(int fork_socket) { shutdown(fork_socket, SHUT_RD); }

}  // namespace

ForkInbox::ForkInbox(internal::LeaseRegistry& leases, uint32_t max_holds, size_t max_leases,
                     OnChild on_child)
    : leases_(leases),
      max_holds_(max_holds),
      max_leases_(max_leases),
      on_child_(std::move(on_child)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) internal::ThrowErrno("cannot watch for forks");
}

UniqueFd ForkInbox::AddFamily(const internal::Peer& founder) {
  const MutexLock lock(mutex_);
  if (families_.size() >= max_leases_) {
    throw Error(ErrorCode::kExhausted, "the daemon has its maximum of " +
                                           std::to_string(max_leases_) +
                                           " fork sockets: raise --max-clients");
  }
  auto [ours, theirs] = internal::CreateSocketPair(SOCK_SEQPACKET);
  setsockopt(theirs.get(), SOL_SOCKET, SO_SNDBUF, &kSendBufferBytes, sizeof kSendBufferBytes);
  const int fd = ours.get();
  epoll_event interest{.events = EPOLLIN, .data = {.fd = fd}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &interest) != 0) {
    internal::ThrowErrno("cannot watch a fork socket");
  }
  families_.emplace(fd, Family{std::move(ours), founder});
  return std::move(theirs);
}

void ForkInbox::Reset(Pipe next_lifeline) {
  const MutexLock lock(mutex_);
  lifeline_ = std::move(next_lifeline);
  families_.clear();
}

bool ForkInbox::ReceiveAll() try {
  const MutexLock lock(mutex_);
  std::vector<epoll_event> events(families_.size() + 1);
  const int ready = epoll_wait(epoll_.get(), events.data(), static_cast<int>(events.size()), 0);
  if (ready < 0) return false;
  for (const epoll_event& event : std::span(events).first(ready)) {
    Drain(families_.at(event.data.fd), (event.events & EPOLLHUP) != 0);
  }
  return true;
} catch (const std::exception&) {
  return false;
}

void ForkInbox::Drain(Family& family, bool hung_up) {
  const int fd = family.socket.get();
  Received received = ReceiveOne(family);
  for (; received == Received::kOne; received = ReceiveOne(family)) {
    if (leases_.size() >= max_leases_) RefuseMore(fd);
  }
  if (received == Received::kNothingYet) return;
  if (hung_up) {
    families_.erase(fd);
    return;
  }
  // The socket would be readable for ever. epoll reports its hang-up without being asked.
  epoll_event interest{.events = 0, .data = {.fd = fd}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, fd, &interest);
}

ForkInbox::Received ForkInbox::ReceiveOne(const Family& family) {
  const int fd = family.socket.get();
  internal::FrameHeader header;
  internal::DescriptorMessage message(std::as_writable_bytes(std::span(&header, 1)));
  // It only peeks, since the kernel closes the descriptors that a reader has no room for.
  const ssize_t size = recvmsg(fd, message.header(), MSG_PEEK | MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN) return Received::kNothingYet;
  if (size < 0) internal::ThrowErrno("cannot read a fork socket");
  std::vector<UniqueFd> files = message.TakeDescriptors();
  if (message.truncated() && files.size() < kForkDescriptors) {
    throw Error(ErrorCode::kUnavailable, "the daemon has too many open files");
  }
  if (size == 0) {
    RefuseMore(fd);
    return Received::kEnd;
  }

  std::shared_ptr<internal::Lease> lease;
  try {
    if (header.type == internal::FrameType::kFork && files.size() == kForkDescriptors &&
        IsUnixStream(files[1].get())) {
      lease = internal::Lease::Open(files[0].get(), max_holds_, family.founder);
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument) throw;
  }
  if (lease) {
    on_child_(std::make_unique<AttachedClient>(leases_, std::move(lease)), std::move(files[1]));
  } else {
    RefuseMore(fd);  // So a flood of bad messages cannot keep a sweep here.
  }
  recv(fd, &header, sizeof header, 0);
  return Received::kOne;
}

}  // namespace shapecache::server
