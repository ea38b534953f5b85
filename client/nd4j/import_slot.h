#pragma once

#include <atomic>

namespace shapecache::nd4j {

// The entry in a shared library's global offset table through which it calls one function.
// Overwriting the entry redirects that library's calls, and no others.
class ImportSlot {
 public:
  // `library` is a handle from dlopen, which must stay open. Throws std::runtime_error unless the
  // library calls `symbol` through a slot that can be written.
  ImportSlot(void* library, const char* symbol);

  // Returns the function that the library would call without the redirection.
  [[nodiscard]] void* original() const noexcept { return original_; }

  // Makes the library call `function`. Thread-safe, and cheap to repeat. Call it again before each
  // use, since a thread that is lazily binding the same slot at that moment can undo it.
  void RedirectTo(void* function) const noexcept {
    const std::atomic_ref slot(*slot_);
    // Release, so that a thread that calls through the slot sees the state that `function` needs.
    // The partner is the plain load in the library's PLT stub.
    if (slot.load(std::memory_order_relaxed) != function) {
      slot.store(function, std::memory_order_release);
    }
  }

 private:
  void** slot_;
  void* original_;
};

}  // namespace shapecache::nd4j
