#pragma once

#include <pthread.h>

#include <array>
#include <csignal>
#include <ctime>

#include "client/lib/defer_cancellation.h"

namespace shapecache::internal {

// While this lives, a write by this thread to a closed pipe, or past `ulimit -f`, only fails. The
// signal that comes with it would end a program that never asked for that write.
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
    // A signal that the program had blocked itself is left for it to take.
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
