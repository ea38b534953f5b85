#include "core/os/descriptor_message.h"

#include <cstring>

namespace shapecache::internal {

DescriptorMessage::DescriptorMessage(std::span<std::byte> buffer) noexcept
    : data_{.iov_base = buffer.data(), .iov_len = buffer.size()} {
  header_.msg_iov = &data_;
  header_.msg_iovlen = 1;
  header_.msg_control = control_.data();
  header_.msg_controllen = control_.size();
}

DescriptorMessage::DescriptorMessage(std::span<const std::byte> bytes,
                                     std::span<const int> descriptors) noexcept
    // iovec has no const form, and sendmsg only reads it.
    : DescriptorMessage(std::span(const_cast<std::byte*>(bytes.data()), bytes.size())) {
  cmsghdr* control = CMSG_FIRSTHDR(&header_);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  std::memcpy(CMSG_DATA(control), descriptors.data(), descriptors.size_bytes());
  header_.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
}

std::vector<UniqueFd> DescriptorMessage::TakeDescriptors() {
  std::vector<UniqueFd> descriptors;
  const cmsghdr* control = Find(SCM_RIGHTS);
  if (control == nullptr) return descriptors;
  for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= control->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(control) + at, sizeof fd);
    descriptors.emplace_back(fd);
  }
  return descriptors;
}

std::optional<pid_t> DescriptorMessage::sender() noexcept {
  const cmsghdr* control = Find(SCM_CREDENTIALS);
  if (control == nullptr) return std::nullopt;
  ucred credentials{};
  std::memcpy(&credentials, CMSG_DATA(control), sizeof credentials);
  return credentials.pid;
}

const cmsghdr* DescriptorMessage::Find(int type) noexcept {
  cmsghdr* control = CMSG_FIRSTHDR(&header_);
  while (control != nullptr && control->cmsg_type != type) control = CMSG_NXTHDR(&header_, control);
  return control;
}

}  // namespace shapecache::internal
