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
// The library has no thread, so the waiting threads take turns as the driver. The driver attaches
// if need be, sends for everybody, and delivers the replies. The others sleep until they are done,
// or are first in line when the driver leaves.
class DaemonLink {
 public:
  // `check_interrupt` may be empty. See Client::ConnectInterruptibly.
  DaemonLink(const std::string& runtime_dir, std::string client_name, Clock::duration timeout,
             std::function<void()> check_interrupt)
      : timeout_(timeout),
        check_interrupt_(std::move(check_interrupt)),
        dialer_(runtime_dir, std::move(client_name)) {}

  // Sends the request, claims its answers and acknowledges them, or else sets its failure. Unlocks
  // while it waits.
  void Call(Request& request) SC_REQUIRES(process_mutex);

  // Returns the current attachment's sender, or null if it has none. It may ask the daemon for a
  // miss queue, and unlocks while it waits.
  AsyncSender* PrepareAsyncSender() SC_REQUIRES(process_mutex);
  // Never waits. Returns a failure if the daemon has taken no key for as long as a request would
  // wait.
  std::optional<Failure> SendAsync(AsyncSender& sender, const Key& key) SC_REQUIRES(process_mutex);

  // Never waits. Notices a restart, takes a step towards reattaching, and releases old arenas.
  void Maintain() noexcept SC_REQUIRES(process_mutex);

  // Why a request that is not required would fail at once, or null.
  [[nodiscard]] const Failure* KnownFailure() const noexcept SC_REQUIRES(process_mutex);
  [[nodiscard]] AttachmentList& attachments() noexcept SC_REQUIRES(process_mutex) {
    return attachments_;
  }

  // Retires every attachment, and never attaches again.
  void Close() noexcept SC_REQUIRES(process_mutex);
  void AfterForkInChild() noexcept SC_REQUIRES(process_mutex);

 private:
  void Await(Request& request) SC_REQUIRES(process_mutex);
  // Each of these takes one step, and returns false if the daemon has not answered by `until`.
  bool Drive(Request& request, Clock::time_point until) SC_REQUIRES(process_mutex);
  bool Attach(Request& request, Clock::time_point until) SC_REQUIRES(process_mutex);
  bool Exchange(Clock::time_point until) SC_REQUIRES(process_mutex);
  void Leave(Request& request) noexcept SC_REQUIRES(process_mutex);

  // The connection in use, or the one that is being made.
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
