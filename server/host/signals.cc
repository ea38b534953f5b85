#include "server/host/signals.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <initializer_list>

namespace shapecache::server {
namespace {

void MaskStopSignals(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

void IgnoreHarmlessSignals() {
  for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

void DeferStopSignals() { MaskStopSignals(SIG_BLOCK); }

void AdmitStopSignals() { MaskStopSignals(SIG_UNBLOCK); }

bool StopSignalIsPending() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1;
}

void RequestStop() { kill(getpid(), SIGTERM); }

}  // namespace shapecache::server
