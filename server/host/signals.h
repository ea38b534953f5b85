// The daemon's signals. SIGTERM and SIGINT are the stop signals; LocalServer has their handler.
#pragma once

namespace shapecache::server {

// Keeps the daemon alive past a closed terminal, a closed pipe, and a log at its limit on size.
void IgnoreHarmlessSignals();

// Leaves stop signals pending, on this thread and on those that it starts from now on.
void DeferStopSignals();

// Lets them be delivered to this thread, a pending one at once.
void AdmitStopSignals();

[[nodiscard]] bool StopSignalIsPending();

// Sends this process a stop signal.
void RequestStop();

}  // namespace shapecache::server
