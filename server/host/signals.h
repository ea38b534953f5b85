// The daemon's signals. SIGTERM and SIGINT are the stop signals; LocalServer has their handler.
#pragma once

namespace shapecache::server {

// Ignores SIGHUP, SIGPIPE and SIGXFSZ, so that the daemon survives a closed terminal, a closed
// pipe, and a log file that has reached `ulimit -f`.
void IgnoreHarmlessSignals();

// Blocks the stop signals on this thread, and so on the threads that it starts from now on.
void DeferStopSignals();

// Unblocks the stop signals on this thread. A pending one is delivered at once.
void AdmitStopSignals();

[[nodiscard]] bool StopSignalIsPending();

// Sends this process a stop signal.
void RequestStop();

}  // namespace shapecache::server
