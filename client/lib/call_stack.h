// The stack of a call into the library, for reports of leaked handles.
#pragma once

#include <iosfwd>
#include <vector>

namespace shapecache::internal {

// Return addresses, the innermost first.
using CallStack = std::vector<void*>;

// This thread's stack beyond the frame that has `return_address`, and `skipped` frames more.
CallStack CaptureStackBeyond(const void* return_address, int skipped);

// Prints a line for each frame that is not the library's, with its function's name if the program
// exports that, and with its place in its file, for addr2line.
void PrintCallStack(const CallStack& stack, std::ostream& out);

// Defined only in a shared object that has no code but ours: libshapecache.so, or a binding's. The
// static library may also lie among a user's code.
[[gnu::weak]] extern const bool kModuleIsOurs;

}  // namespace shapecache::internal
