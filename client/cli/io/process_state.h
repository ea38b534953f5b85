// Sets up the signal dispositions and standard descriptors that the CLI needs, whatever it
// inherited.
#pragma once

namespace shapecache::cli {

// Call this first in main.
void PrepareProcess();

// Restores the signal dispositions that the CLI inherited. A child calls this before it executes
// another program, so that the program inherits them too.
void RestoreInheritedState() noexcept;

}  // namespace shapecache::cli
