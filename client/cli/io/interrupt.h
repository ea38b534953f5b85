// Lets a command clean up before SIGINT, SIGTERM or SIGHUP ends the program.
#pragma once

namespace shapecache::cli {

// main catches this, and dies of the signal.
struct Interrupted {
  int signal = 0;
};

// From now on the first such signal is only noted. A second one ends the program at once.
void DeferInterrupts();

// Undoes that, for a forked child.
void StopDeferringInterrupts();

// Throws Interrupted if a signal was noted.
void ThrowIfInterrupted();

}  // namespace shapecache::cli
