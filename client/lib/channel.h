#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/lib/checked_fd.h"
#include "client/lib/process_lock.h"
#include "client/lib/spinner.h"
#include "core/os/unique_fd.h"
#include "core/wire/frame.h"

namespace shapecache::internal {

// Whether the other end of a socket or a pipe is closed. False if `fd` is negative.
bool HungUp(int fd) noexcept;

// A connection to the daemon, with one request in flight at most. It survives a missed deadline:
// the reply is still due, and a later call reads it.
//
// Its owner guards it with the process lock. While Await has unlocked that, nobody else may send a
// request or await.
class Channel {
 public:
  // Connects without blocking. Throws Error with the path, the cause and what to do.
  static Channel Connect(const std::string& path);

  Channel() = default;
  explicit Channel(CheckedFd socket) noexcept : socket_(std::move(socket)), state_(State::kIdle) {}

  // No reply may be due. A failure loses the connection.
  void Send(FrameWriter& request);
  // Like Send, for a first frame that gets no reply.
  void Announce(FrameWriter& frame);
  // Sends a frame that gets no reply, at any time, also while another thread awaits one.
  void Notify(FrameWriter& frame);

  // The reply that is due, valid until the next call. Nothing if `until` passes, a signal arrives
  // or the connection is lost. With a time in the past, it tries once and stays locked.
  std::optional<Frame> Await(Clock::time_point until) SC_REQUIRES(process_mutex);
  // Those that came with the latest reply.
  [[nodiscard]] std::vector<UniqueFd> TakeDescriptors() noexcept { return std::move(descriptors_); }

  // The type of the latest request. Its reply has that type, or is an error.
  [[nodiscard]] FrameType awaited() const noexcept { return awaited_; }
  [[nodiscard]] bool reply_due() const noexcept { return state_ == State::kReplyDue || overdue(); }
  // Whether somebody has given up waiting for the reply that is due.
  [[nodiscard]] bool overdue() const noexcept { return state_ == State::kReplyOverdue; }
  void MarkOverdue() noexcept {
    if (reply_due()) state_ = State::kReplyOverdue;
  }
  // No further request can be made. The socket stays open, since a lease may depend on it.
  [[nodiscard]] bool lost() const noexcept { return state_ == State::kLost; }
  // Asks the kernel whether the connection is still good.
  bool Probe() noexcept;
  // Tells the daemon that no further request will come, and keeps the socket open.
  void StopSending() noexcept;
  void Close() noexcept;

 private:
  enum class State { kIdle, kReplyDue, kReplyOverdue, kLost };

  // Returns -1, and loses the connection, if the program has closed the socket.
  int Socket() noexcept;
  // Returns whether the socket became ready.
  bool Wait(int socket, Clock::time_point until) SC_REQUIRES(process_mutex);
  void Flush(int socket) noexcept;
  // Returns whether bytes came.
  bool Receive(int socket);
  std::optional<Frame> TakeReply();

  CheckedFd socket_;
  State state_ = State::kLost;
  FrameType awaited_ = FrameType::kHello;
  uint32_t sequence_ = UINT32_MAX;  // Of the latest frame. The first has 0.
  std::vector<std::byte> unsent_;
  Spinner spinner_;
  FrameBuffer inbox_;
  std::vector<UniqueFd> descriptors_;
};

}  // namespace shapecache::internal
