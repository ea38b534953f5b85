#include "server/local/hello_reader.h"

#include <sys/socket.h>

#include <cerrno>
#include <string>
#include <utility>

#include "core/os/descriptor_message.h"
#include "shapecache/error.h"

namespace shapecache::server {
namespace {

using internal::DescriptorMessage;

[[noreturn]] void Refuse(const std::string& why) {
  throw Error(ErrorCode::kInvalidArgument, "bad hello: " + why);
}

}  // namespace

HelloReader::Progress HelloReader::Read() {
  const std::span<std::byte> space = inbox_.Space();
  DescriptorMessage message(space);
  const ssize_t size =
      recvmsg(socket_, message.header(), MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return Progress::kWouldBlock;
  if (size <= 0) return Progress::kEnd;

  std::vector<internal::UniqueFd> arrived = message.TakeDescriptors();
  if (message.truncated() && arrived.size() < kMaxDescriptors) return Progress::kOutOfDescriptors;
  if (message.truncated() || arrived.size() > kMaxDescriptors ||
      (!arrived.empty() && !descriptors_.empty())) {
    Refuse("it comes with too many descriptors");
  }
  if (!arrived.empty()) descriptors_ = std::move(arrived);
  sender_ = message.sender();

  // The peek gave us descriptors of our own, so those in the queue can go.
  if (recv(socket_, space.data(), size, MSG_DONTWAIT) != size) return Progress::kEnd;
  inbox_.Received(size);
  return Progress::kMore;
}

std::optional<ReceivedHello> HelloReader::Take() {
  const std::optional<internal::Frame> frame = inbox_.Next();
  if (!frame) return std::nullopt;
  if (frame->header.type != internal::FrameType::kHello) {
    Refuse("the first frame has type " + std::to_string(static_cast<int>(frame->header.type)));
  }
  descriptors_.resize(kMaxDescriptors);
  return ReceivedHello{internal::TakeHello(*frame), sender_, std::move(descriptors_[0]),
                       std::move(descriptors_[1])};
}

}  // namespace shapecache::server
