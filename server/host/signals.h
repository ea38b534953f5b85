// SIGTERM and SIGINT, at the times when no handler waits for them.
#pragma once

namespace shapecache::server {

// Leaves them pending, on this thread and on those that it starts from now on.
void DeferStopSignals();

// Lets them be delivered to this thread, a pending one at once.
void AdmitStopSignals();

[[nodiscard]] bool StopSignalIsPending();

}  // namespace shapecache::server
