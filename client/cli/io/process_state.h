// The signal dispositions and standard descriptors that the CLI wants, whatever it inherited.
#pragma once

namespace shapecache::cli {

// Call first in main.
void PrepareProcess();

// For a child that is about to execute another program, which should inherit what the CLI did.
void RestoreInheritedState() noexcept;

}  // namespace shapecache::cli
