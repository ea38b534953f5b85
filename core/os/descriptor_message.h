#pragma once

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "core/os/unique_fd.h"

namespace shapecache::internal {

// The msghdr of one sendmsg or recvmsg call that passes descriptors along with bytes.
class DescriptorMessage {
 public:
  static constexpr size_t kMaxDescriptors = 2;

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

 private:
  iovec data_{};
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(kMaxDescriptors * sizeof(int))> control_{};
  msghdr header_{};
};

}  // namespace shapecache::internal
