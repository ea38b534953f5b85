#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "client/lib/process_lock.h"
#include "client/lib/spinner.h"
#include "core/os/unique_fd.h"
#include "core/wire/frame.h"
#include "core/wire/messages.h"

namespace shapecache::internal {

// Whether `socket` is empty, or the daemon has closed its end and so has stopped freeing for good.
bool HungUp(const UniqueFd& socket) noexcept;

// A connection to client.sock, with one request in flight at most. It survives a missed deadline:
// the reply is still due, and is read by a later call.
//
// Call under the process lock, one thread at a time. Only Await lets go of the lock, and meanwhile
// only Probe and Close may be called.
class Channel {
 public:
  // Connects without blocking. Throws Error with the path, the cause and what to do.
  static Channel Connect(const std::string& path);

  Channel() = default;

  // The first request. Throws Error if it cannot be sent at once.
  void SayHello(const Hello& hello, std::span<const int> descriptors);
  // Any later one. No reply may be due.
  void Send(FrameWriter& request);

  // The reply that is due, valid until the next call. Nothing if the deadline passes, or the
  // connection is lost. A deadline in the past makes one try that does not wait.
  std::optional<Frame> Await(Clock::time_point deadline, ProcessLock& lock);
  [[nodiscard]] std::vector<UniqueFd> TakeDescriptors() noexcept { return std::move(descriptors_); }

  [[nodiscard]] bool reply_due() const noexcept { return reply_due_; }
  // No further request can be made. The socket stays open, since the lease lives as long.
  [[nodiscard]] bool lost() const noexcept { return lost_; }
  // Asks the kernel; see HungUp. Returns whether the connection is still good.
  bool Probe() noexcept;
  [[nodiscard]] const UniqueFd& socket() const noexcept { return socket_; }

  // Gives up the socket; the connection is lost.
  UniqueFd Close() noexcept;

 private:
  explicit Channel(UniqueFd socket) : socket_(std::move(socket)), lost_(false) {}

  void Flush() noexcept;
  // Returns whether bytes came.
  bool Receive();
  std::optional<Frame> TakeReply();

  UniqueFd socket_;
  bool lost_ = true;
  bool reply_due_ = false;
  uint32_t sequence_ = 0;
  std::vector<std::byte> unsent_;
  Spinner spinner_;
  FrameBuffer inbox_;
  std::vector<UniqueFd> descriptors_;
};

}  // namespace shapecache::internal
