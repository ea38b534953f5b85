#pragma once

#include <pthread.h>

#include <array>
#include <csignal>
#include <ctime>

#include "client/lib/defer_cancellation.h"

namespace shapecache::internal {

// Blocks SIGPIPE and SIGXFSZ on this thread for a scope, and then discards them. So a write to a
// closed pipe, or past `ulimit -f`, just fails. Otherwise a write by the library could kill the
// program that uses it.
class WriteSignalsGuard {
 public:
  WriteSignalsGuard() noexcept {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : kSignals) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, &mask_before_);
  }
  WriteSignalsGuard(const WriteSignalsGuard&) = delete;
  WriteSignalsGuard& operator=(const WriteSignalsGuard&) = delete;

  ~WriteSignalsGuard() {
    // If the program had already blocked a signal, leave it pending for the program to handle.
    sigset_t ours;
    sigemptyset(&ours);
    for (const int signal : kSignals) {
      if (sigismember(&mask_before_, signal) == 0) sigaddset(&ours, signal);
    }
    const timespec no_wait{};
    while (sigtimedwait(&ours, nullptr, &no_wait) > 0) continue;
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
  }

 private:
  static constexpr std::array kSignals = {SIGPIPE, SIGXFSZ};

  DeferCancellation defer_cancellation_;
  sigset_t mask_before_{};
};

}  // namespace shapecache::internal
