#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "core/os/unique_fd.h"
#include "core/wire/frame.h"
#include "core/wire/handshake.h"

namespace shapecache::server {

// A hello, with what came beside it.
struct Introduction {
  internal::Hello hello;
  std::optional<pid_t> sender;  // Known on a forked child's connection.
  // These two come only in protocol 1. Nothing is freed while a forked child's guard is open, so it
  // must stay open until the lease is in place.
  internal::UniqueFd lease;
  internal::UniqueFd fork_guard;
};

// Reads a connection's first frame and its descriptors, without ever losing one: if the process has
// no room for them, the kernel would close them unseen, so they are peeked at before they are read.
class HelloReader {
 public:
  static constexpr size_t kMaxDescriptors = 2;

  enum class Progress { kMore, kWouldBlock, kOutOfDescriptors, kEnd };

  // Bytes past the hello stay in `inbox`.
  HelloReader(int socket, internal::FrameBuffer& inbox) : socket_(socket), inbox_(inbox) {}

  // Never blocks. Throws Error if too many descriptors come.
  Progress Read();

  // The hello, once it is whole. Throws Error if it is bad, or of a version that is not served.
  std::optional<Introduction> Take();

 private:
  const int socket_;
  internal::FrameBuffer& inbox_;
  std::vector<internal::UniqueFd> descriptors_;
  std::optional<pid_t> sender_;
};

}  // namespace shapecache::server
