#include "client/cli/io/interrupt.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace shapecache::cli {
namespace {

std::atomic<int> noted_signal{0};

void Handle(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current {};
    sigaction(signal, nullptr, &current);
    // What nohup or a shell told this process to ignore stays ignored.
    if (current.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

}  // namespace

void DeferInterrupts() {
  Handle([](int signal) { noted_signal = signal; });
}

void StopDeferringInterrupts() { Handle(SIG_DFL); }

void ThrowIfInterrupted() {
  if (const int signal = noted_signal; signal != 0) throw Interrupted{signal};
}

}  // namespace shapecache::cli
