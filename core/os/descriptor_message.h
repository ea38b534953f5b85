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

  // Prepares a message for sendmsg, with at most kMaxDescriptors descriptors.
  DescriptorMessage(std::span<const std::byte> bytes, std::span<const int> descriptors) noexcept;
  // Prepares a message for recvmsg.
  explicit DescriptorMessage(std::span<std::byte> buffer) noexcept;
  DescriptorMessage(const DescriptorMessage&) = delete;
  DescriptorMessage& operator=(const DescriptorMessage&) = delete;

  [[nodiscard]] msghdr* header() noexcept { return &header_; }

  // Takes ownership of the descriptors that arrived. Call it once, after a recvmsg that succeeded.
  [[nodiscard]] std::vector<UniqueFd> TakeDescriptors();
  // Whether some descriptors were lost, because the peer sent too many or because this process has
  // reached its limit on open files.
  [[nodiscard]] bool truncated() const noexcept { return (header_.msg_flags & MSG_CTRUNC) != 0; }
  // Returns the process that sent the bytes, or nothing unless the socket has SO_PASSCRED set.
  [[nodiscard]] std::optional<pid_t> sender() noexcept;

 private:
  static constexpr size_t kControlBytes =
      CMSG_SPACE(sizeof(ucred)) + CMSG_SPACE(kMaxDescriptors * sizeof(int));

  // Returns the control message of that type, or null.
  const cmsghdr* Find(int type) noexcept;

  iovec data_{};
  alignas(cmsghdr) std::array<std::byte, kControlBytes> control_{};
  msghdr header_{};
};

}  // namespace shapecache::internal
