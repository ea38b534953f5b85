#pragma once

namespace shapecache::test {

// If set, runs in the child of each fork that this thread makes, before the library's own handler.
// So a test can hold a child up while it has handles that are in no lease yet.
void SetChildHook(void (*hook)());

}  // namespace shapecache::test
