#pragma once

namespace shapecache::test {

// If set, runs in the child of each fork that this thread makes, before the library's own handler.
// So a test can hold a child up before the library has run in it.
void SetChildHook(void (*hook)());

}  // namespace shapecache::test
