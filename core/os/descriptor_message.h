#pragma once

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/os/unique_fd.h"

namespace shapecache::internal {

// The msghdr of one sendmsg or recvmsg call that passes descriptors along with bytes.
class DescriptorMessage {
 public:
  static constexpr size_t kMaxDescriptors = 5;

  // To send.
  DescriptorMessage(std::span<const std::byte> bytes, std::span<const int> descriptors) noexcept;
  // To receive.
  explicit DescriptorMessage(std::span<std::byte> buffer) noexcept;
  DescriptorMessage(const DescriptorMessage&) = delete;
  DescriptorMessage& operator=(const DescriptorMessage&) = delete;

  [[nodiscard]] msghdr* header() noexcept { return &header_; }

  // Call once, after a recvmsg that succeeded.
  [[nodiscard]] std::vector<UniqueFd> TakeDescriptors();
  // Whether the peer sent descriptors that did not arrive: too many, or this process has no room.
  [[nodiscard]] bool truncated() const noexcept { return (header_.msg_flags & MSG_CTRUNC) != 0; }
  // Which process sent the bytes. The kernel tells only a socket that has SO_PASSCRED set.
  [[nodiscard]] std::optional<pid_t> sender() noexcept;

 private:
  static constexpr size_t kControlBytes =
      CMSG_SPACE(sizeof(ucred)) + CMSG_SPACE(kMaxDescriptors * sizeof(int));

  // The control message of that type, or null.
  const cmsghdr* Find(int type) noexcept;

  iovec data_{};
  alignas(cmsghdr) std::array<std::byte, kControlBytes> control_{};
  msghdr header_{};
};

}  // namespace shapecache::internal
