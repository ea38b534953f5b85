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

// Returns whether the other end of a socket or a pipe is closed, or false if `fd` is negative.
bool HungUp(int fd) noexcept;

// A connection to the daemon, with at most one request in flight. A reply is "due" from when its
// request is sent until it is read. The connection survives a missed deadline: the reply stays due,
// and a later Await reads it.
//
// Its owner guards it with the process lock. Await releases that lock while it waits, and no other
// thread may call Send or Await meanwhile.
class Channel {
 public:
  // Connects without blocking. Throws Error with the path, the cause and what to do.
  static Channel Connect(const std::string& path);

  Channel() = default;
  explicit Channel(CheckedFd socket) noexcept : socket_(std::move(socket)), state_(State::kIdle) {}

  // Sends a request without blocking; Await sends whatever did not fit. Call it only when no reply
  // is due. If the send fails, the connection becomes lost().
  void Send(FrameWriter& request);
  // Like Send, but for a first frame that gets no reply, such as a forked child's hello.
  void SendFirstWithoutReply(FrameWriter& frame);
  // Sends a frame that gets no reply. It may be called even while another thread is in Await.
  void Notify(FrameWriter& frame);

  // Waits for the reply that is due, and returns it. The frame is valid until the next call.
  // Returns nullopt if `until` passes, a signal arrives or the connection is lost. If `until` is in
  // the past, it tries once and does not release the lock.
  std::optional<Frame> Await(Clock::time_point until) SC_REQUIRES(process_mutex);
  // Returns the descriptors that came with the latest reply.
  [[nodiscard]] std::vector<UniqueFd> TakeDescriptors() noexcept { return std::move(descriptors_); }

  // Returns the type of the latest request. Its reply has the same type, or is an error.
  [[nodiscard]] FrameType awaited() const noexcept { return awaited_; }
  [[nodiscard]] bool reply_due() const noexcept { return state_ == State::kReplyDue || overdue(); }
  // Returns whether a caller has timed out waiting for the reply that is due.
  [[nodiscard]] bool overdue() const noexcept { return state_ == State::kReplyOverdue; }
  void MarkOverdue() noexcept {
    if (reply_due()) state_ = State::kReplyOverdue;
  }
  // Returns whether the connection can carry no more requests. Losing it does not close the socket,
  // since a lease may depend on it.
  [[nodiscard]] bool lost() const noexcept { return state_ == State::kLost; }
  // Polls the socket for a hang-up, and returns whether the connection is still usable.
  bool Probe() noexcept;
  // Tells the daemon that no further request will come, and keeps the socket open.
  void StopSending() noexcept;
  void Close() noexcept;

 private:
  enum class State { kIdle, kReplyDue, kReplyOverdue, kLost };

  // Returns the descriptor. If the program has closed it, marks the connection lost and returns -1.
  int Socket() noexcept;
  // Returns whether the socket became ready.
  bool Wait(int socket, Clock::time_point until) SC_REQUIRES(process_mutex);
  void Flush(int socket) noexcept;
  // Reads without blocking, and returns whether any bytes arrived.
  bool Receive(int socket);
  std::optional<Frame> TakeReply();

  CheckedFd socket_;
  State state_ = State::kLost;
  FrameType awaited_ = FrameType::kHello;
  uint32_t sequence_ = UINT32_MAX;  // The latest request's number. It wraps to 0 for the first.
  std::vector<std::byte> unsent_;
  Spinner spinner_;
  FrameBuffer inbox_;
  std::vector<UniqueFd> descriptors_;
};

}  // namespace shapecache::internal
