// Lets a command clean up before SIGINT, SIGTERM or SIGHUP ends the program.
#pragma once

namespace shapecache::cli {

// Unwinds the stack to main, which then raises the signal again to end the program.
struct Interrupted {
  int signal = 0;
};

// From now on, such a signal is only recorded, for ThrowIfInterrupted. If the same signal comes a
// second time, it ends the program at once.
void DeferInterrupts();

// Restores the signals' default actions. A forked child calls this.
void StopDeferringInterrupts();

// Throws Interrupted if a signal was recorded.
void ThrowIfInterrupted();

}  // namespace shapecache::cli
