#include "tests/support/raw_peer.h"

#include <sys/socket.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "core/arena/lease_layout.h"
#include "core/os/descriptor_message.h"
#include "core/os/mapping.h"
#include "core/os/runtime_dir.h"
#include "core/os/unix_socket.h"
#include "core/wire/handshake.h"
#include "core/wire/messages.h"

namespace shapecache::test {

using internal::DescriptorMessage;
using internal::Frame;
using internal::FrameType;

namespace {

// `use` is ConnectToPath or BindToPath.
internal::UniqueFd ClientSocket(const std::string& runtime_dir,
                                bool (*use)(int, const std::string&)) {
  internal::UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const std::string path = internal::SocketPath(runtime_dir, internal::kClientSocketName);
  if (!use(fd.get(), path)) internal::ThrowErrno(path);
  return fd;
}

}  // namespace

RawPeer::Listener::Listener(const std::string& runtime_dir)
    : socket_(ClientSocket(runtime_dir, internal::BindToPath)) {
  listen(socket_.get(), 1);
}

RawPeer RawPeer::Listener::Accept() {
  return RawPeer(internal::UniqueFd(accept(socket_.get(), nullptr, nullptr)));
}

RawPeer::RawPeer(const std::string& runtime_dir)
    : socket_(ClientSocket(runtime_dir, internal::ConnectToPath)) {}

void RawPeer::Send(std::span<const std::byte> bytes, std::span<const int> descriptors) {
  // The daemon may stop reading at any point, and what it answers is what tests look at.
  if (descriptors.empty()) {
    send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  } else {
    DescriptorMessage message(bytes, descriptors);
    sendmsg(socket_.get(), message.header(), MSG_NOSIGNAL);
  }
}

void RawPeer::EndStream() { shutdown(socket_.get(), SHUT_WR); }

std::optional<Frame> RawPeer::Receive() {
  for (;;) {
    if (std::optional<Frame> frame = inbox_.Next()) return frame;
    DescriptorMessage message(inbox_.Space());
    const ssize_t size = recvmsg(socket_.get(), message.header(), MSG_CMSG_CLOEXEC);
    if (size <= 0) return std::nullopt;
    inbox_.Received(size);
    for (internal::UniqueFd& fd : message.TakeDescriptors()) descriptors_.push_back(std::move(fd));
  }
}

std::string RawPeer::ReceiveError() {
  const std::optional<Frame> frame = Receive();
  if (!frame || frame->header.type != FrameType::kError) return "(no error frame)";
  return internal::TakeError(frame->payload).what();
}

void RawPeer::Attach() {
  Send(HelloFrame().Finish(0), std::array{LeaseFile().get()});
  const std::optional<Frame> welcome = Receive();
  if (!welcome || welcome->header.type != FrameType::kHello) {
    throw std::runtime_error("the daemon sent no welcome");
  }
}

internal::FrameWriter HelloFrame() {
  return internal::HelloFrame({.name = "raw", .protocols = {1, 1}});
}

internal::UniqueFd LeaseFile() {
  return internal::CreateMemoryFile("lease", internal::LeaseLayout::SizeFor(1 << 20));
}

}  // namespace shapecache::test
