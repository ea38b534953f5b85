// Captures and prints the stack of a call into the library, for reports of leaked handles.
#pragma once

#include <iosfwd>
#include <vector>

namespace shapecache::internal {

// A list of return addresses, the innermost first.
using CallStack = std::vector<void*>;

// Returns this thread's stack without its innermost entries: those up to and including
// `return_address`, and `skipped` more.
CallStack CaptureStackBeyond(const void* return_address, int skipped);

// Prints a line for each frame outside the library. A line has the function's name, if the program
// exports it, and the file and offset to give to addr2line.
void PrintCallStack(const CallStack& stack, std::ostream& out);

// This symbol is defined only in a shared object that contains nothing but our code:
// libshapecache.so or a language binding. All frames in that object can then be hidden. Its address
// is null where the static library is linked into a user's code.
[[gnu::weak]] extern const bool kModuleIsOurs;

}  // namespace shapecache::internal
