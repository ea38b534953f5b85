#include "client/lib/fork_handoff.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <exception>

#include "core/arena/hazard.h"
#include "core/arena/lease_file.h"
#include "core/os/descriptor_message.h"
#include "core/os/standard_streams.h"
#include "core/wire/handshake.h"

namespace shapecache::internal {
namespace {

// The socket is full if a family forks faster than the daemon reads, or if the daemon hangs.
bool SendWhenThereIsRoom(int socket, DescriptorMessage& message, Clock::time_point until) noexcept {
  while (sendmsg(socket, message.header(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
    if (errno != EAGAIN) return false;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now());
    if (left.count() <= 0) return false;
    pollfd room{.fd = socket, .events = POLLOUT};
    poll(&room, 1, static_cast<int>(left.count()));
  }
  return true;
}

}  // namespace

void ForkHandoff::BeforeFork(Clock::time_point until) noexcept {
  if (state_ == State::kKeptLease) return;
  if (!pool_.IsFrozen() && SendChild(until)) {
    state_ = State::kOwnLease;
  } else if (pool_.IsFrozen()) {  // That may also be why the send has failed.
    state_ = State::kPoolFrozen;
  } else {
    hazard::KeepForChild(reader_.gate(), lease_.layout(), lease_.holds().size());
    state_ = State::kKeptLease;
  }
}

bool ForkHandoff::SendChild(Clock::time_point until) noexcept try {
  const int socket = fork_socket_.Get();
  const StandardStreamsGuard guard;
  const uint32_t cells = lease_.holds().size();
  const UniqueFd lease_file = CreateLeaseFile(cells, lease_.full_capacity());
  auto [childs_end, daemons_end] = CreateSocketPair(SOCK_STREAM);
  // So that the daemon learns the child's process id from its hello.
  const int on = 1;
  setsockopt(daemons_end.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  Child child{Mapping::Unlocked(lease_file.get(), lease_.mapped_size(), Access::kReadWrite),
              HoldsThatFit(SealedFileSize(lease_file.get())), CheckedFd(std::move(childs_end))};

  FrameWriter frame(FrameType::kFork, kProtocolVersion);
  DescriptorMessage message(frame.Finish(0), std::array{lease_file.get(), daemons_end.get()});
  bool sent = false;
  hazard::HandOver(reader_.gate(), lease_.layout(), cells,
                   *reinterpret_cast<LeaseLayout*>(child.lease.data()),
                   [&] { sent = SendWhenThereIsRoom(socket, message, until); });
  if (sent) {
    child_ = std::move(child);
  } else {
    reader_.Retire();  // The next attachment brings a new fork socket.
  }
  return sent;
} catch (const std::exception&) {
  return false;
}

void ForkHandoff::AfterForkInParent() noexcept {
  // KeepForChild does not retire a parent that holds nothing, and has then made no copies.
  if (state_ == State::kKeptLease && reader_.retired()) return CloseForkSocket();
  state_ = State::kNotForking;
  child_ = {};
  hazard::SetGate(reader_.gate(), hazard::Gate::kOpen);
}

Channel ForkHandoff::AfterForkInChild(const std::string& client_name) noexcept {
  Channel channel(std::move(child_.socket));
  try {
    if (state_ == State::kPoolFrozen) {
      child_ = {Mapping::Private(lease_.mapped_size()), HoldsThatFit(lease_.mapped_size())};
    }
    if (state_ != State::kKeptLease) {
      FrameWriter hello = HelloFrame({.name = client_name, .pid = getpid()});
      channel.SendFirstWithoutReply(hello);
      lease_.MoveTo(child_.lease, child_.capacity);
      state_ = State::kNotForking;
      hazard::SetGate(reader_.gate(), hazard::Gate::kOpen);
      return channel;
    }
  } catch (const std::exception&) {
    state_ = State::kKeptLease;  // The one in `child_`, which stays mapped where it is.
  }
  reader_.Retire();
  lease_.StopWriting();
  CloseForkSocket();
  return channel;
}

void ForkHandoff::Close() noexcept {
  CloseForkSocket();
  child_ = {};
}

}  // namespace shapecache::internal
