#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "client/lib/attachment_list.h"
#include "client/lib/dialer.h"
#include "client/lib/process_lock.h"
#include "client/lib/request_queue.h"

namespace shapecache::internal {

// Carries one client's requests to whichever daemon is running.
//
// The library has no thread of its own, so the calling threads take turns at the socket. The one
// whose turn it is, the driver, attaches if need be, sends everybody's requests and delivers the
// replies. Each other thread sleeps until its request is done, or until the driver leaves and it is
// first in the queue.
class DaemonLink {
 public:
  // `check_interrupt` may be empty. See Client::ConnectInterruptibly.
  DaemonLink(const std::string& runtime_dir, std::string client_name, Clock::duration timeout,
             std::function<void()> check_interrupt)
      : timeout_(timeout),
        check_interrupt_(std::move(check_interrupt)),
        dialer_(runtime_dir, std::move(client_name)) {}

  // Sends `request` and waits until it has its answers or its `failure` is set. Records in the
  // reply are put in this client's lease and acknowledged to the daemon. Releases the lock while it
  // waits.
  void Call(Request& request) SC_REQUIRES(process_mutex);

  // Returns the current attachment's AsyncSender, or null if it has none. It may first ask the
  // daemon for a miss queue, and releases the lock while it waits for that.
  AsyncSender* PrepareAsyncSender() SC_REQUIRES(process_mutex);
  // Queues `key` for the daemon, and never waits. Returns a timeout failure if the daemon has taken
  // no queued key for longer than a request would wait, and for at least 250 ms.
  std::optional<Failure> SendAsync(AsyncSender& sender, const Key& key) SC_REQUIRES(process_mutex);

  // Checks whether the daemon has gone, takes one step towards attaching again if so, and releases
  // old arenas that are no longer used. Never waits.
  void Maintain() noexcept SC_REQUIRES(process_mutex);

  // Returns the last failure to attach while the client is backing off from it, and otherwise null.
  // A request that is not `required` would fail at once with that failure.
  [[nodiscard]] const Failure* KnownFailure() const noexcept SC_REQUIRES(process_mutex);
  [[nodiscard]] AttachmentList& attachments() noexcept SC_REQUIRES(process_mutex) {
    return attachments_;
  }

  // Retires every attachment, and never attaches again.
  void Close() noexcept SC_REQUIRES(process_mutex);
  void AfterForkInChild() noexcept SC_REQUIRES(process_mutex);

 private:
  void Await(Request& request) SC_REQUIRES(process_mutex);
  // Drive takes one step as the driver: Attach if there is no connection, or else Exchange, which
  // sends one frame and reads its reply. Each returns false if the daemon has not answered by
  // `until`.
  bool Drive(Request& request, Clock::time_point until) SC_REQUIRES(process_mutex);
  bool Attach(Request& request, Clock::time_point until) SC_REQUIRES(process_mutex);
  bool Exchange(Clock::time_point until) SC_REQUIRES(process_mutex);
  // Takes `request` out of the queue and, if there is no driver, wakes the next thread to be one.
  void Leave(Request& request) noexcept SC_REQUIRES(process_mutex);

  // Returns the connection in use, or else the one that the dialer is making.
  [[nodiscard]] Channel& channel() noexcept SC_REQUIRES(process_mutex);
  [[nodiscard]] uint64_t FillProgress() const noexcept SC_REQUIRES(process_mutex);
  [[nodiscard]] Failure TimedOut() const SC_REQUIRES(process_mutex);

  const Clock::duration timeout_;
  const std::function<void()> check_interrupt_;

  Dialer dialer_ SC_GUARDED_BY(process_mutex);
  AttachmentList attachments_ SC_GUARDED_BY(process_mutex);
  RequestQueue queue_ SC_GUARDED_BY(process_mutex);
  const Request* driver_ SC_GUARDED_BY(process_mutex) = nullptr;
  Clock::time_point next_maintenance_ SC_GUARDED_BY(process_mutex);
  bool closed_ SC_GUARDED_BY(process_mutex) = false;
};

}  // namespace shapecache::internal
