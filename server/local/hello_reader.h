#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "core/os/unique_fd.h"
#include "core/wire/frame.h"
#include "core/wire/handshake.h"

namespace shapecache::server {

// A hello frame, with the credentials and descriptors that arrived with it.
struct ReceivedHello {
  internal::Hello hello;
  std::optional<pid_t> sender;  // Set only on a forked child's connection, by SO_PASSCRED.
  // Only clients of protocol 1 send these two. `fork_guard` is a forked child's lock on fork.lock.
  // The daemon frees nothing while it is open, so it must stay open until the child's lease is
  // registered.
  internal::UniqueFd lease;
  internal::UniqueFd fork_guard;
};

// Reads a connection's first frame and its descriptors, and never loses a descriptor. A plain read
// would make the kernel discard those that this process has no room for, so it peeks first, and
// reads only once it has them all.
class HelloReader {
 public:
  static constexpr size_t kMaxDescriptors = 2;

  enum class Progress { kMore, kWouldBlock, kOutOfDescriptors, kEnd };

  // Bytes past the hello stay in `inbox`.
  HelloReader(int socket, internal::FrameBuffer& inbox) : socket_(socket), inbox_(inbox) {}

  // Reads what has arrived, without blocking. Throws Error if too many descriptors come.
  Progress Read();

  // Returns the hello, or nullopt if it is not complete yet. Throws Error if it is malformed, or of
  // a version that the daemon does not serve.
  std::optional<ReceivedHello> Take();

 private:
  const int socket_;
  internal::FrameBuffer& inbox_;
  std::vector<internal::UniqueFd> descriptors_;
  std::optional<pid_t> sender_;
};

}  // namespace shapecache::server
