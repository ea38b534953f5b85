#include "client/lib/fork_handoff.h"

#include <sys/socket.h>

#include <array>
#include <exception>

#include "core/arena/hazard.h"
#include "core/arena/lease_file.h"
#include "core/os/descriptor_message.h"
#include "core/wire/handshake.h"

namespace shapecache::internal {

void ForkHandoff::BeforeFork() noexcept {
  if (state_ == State::kKeptLease) return;
  if (HungUp(lifeline_.Get())) {
    state_ = State::kDaemonGone;
  } else if (SendChild()) {
    state_ = State::kOwnLease;
  } else {
    hazard::KeepForChild(reader_.gate(), lease_.layout(), lease_.holds().size());
    state_ = State::kKeptLease;
  }
}

bool ForkHandoff::SendChild() noexcept try {
  if (fork_socket_.Get() < 0) return false;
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
  hazard::HandOver(
      reader_.gate(), lease_.layout(), cells, *reinterpret_cast<LeaseLayout*>(child.lease.data()),
      [&] {
        if (sendmsg(fork_socket_.Get(), message.header(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
          ThrowErrno("cannot send a child's lease");
        }
      });
  child_ = std::move(child);
  return true;
} catch (const std::exception&) {
  return false;
}

void ForkHandoff::AfterForkInParent() noexcept {
  // KeepForChild does not retire a parent that holds nothing, and has then made no copies.
  if (state_ == State::kKeptLease && reader_.retired()) return;
  state_ = State::kNotForking;
  child_ = {};
  hazard::SetGate(reader_.gate(), hazard::Gate::kOpen);
}

Channel ForkHandoff::AfterForkInChild(const std::string& client_name) noexcept {
  Channel channel(std::move(child_.socket));
  try {
    if (state_ == State::kDaemonGone) {
      child_ = {Mapping::Private(lease_.mapped_size()), HoldsThatFit(lease_.mapped_size())};
    }
    if (state_ != State::kKeptLease) {
      FrameWriter hello = HelloFrame({.name = client_name});
      channel.Announce(hello);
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
  return channel;
}

void ForkHandoff::Close() noexcept {
  fork_socket_ = {};
  lifeline_ = {};
  child_ = {};
}

}  // namespace shapecache::internal
