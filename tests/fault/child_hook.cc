#include "tests/fault/child_hook.h"

#include <pthread.h>

namespace shapecache::test {
namespace {

thread_local void (*child_hook)() = nullptr;

void Register() {
  pthread_atfork(nullptr, nullptr, [] {
    if (child_hook != nullptr) child_hook();
  });
}

// Child handlers run in the order of their registration, and this comes before any library's.
[[gnu::used, gnu::section(".preinit_array")]] void (*register_first)() = Register;

}  // namespace

void SetChildHook(void (*hook)()) { child_hook = hook; }

}  // namespace shapecache::test
