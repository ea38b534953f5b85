#pragma once

#include <atomic>

namespace shapecache::nd4j {

// The word through which a shared library calls one function: its entry in the library's global
// offset table. Writing it redirects that library's calls, and nobody else's.
class ImportSlot {
 public:
  // `library` is a handle from dlopen, which must stay open. Throws std::runtime_error unless the
  // library calls `symbol` through a slot that can be written.
  ImportSlot(void* library, const char* symbol);

  // The function that the library would call.
  [[nodiscard]] void* original() const noexcept { return original_; }

  // Thread-safe, and cheap to repeat. A thread that is binding the slot lazily at that moment can
  // undo it, so repeat it.
  void RedirectTo(void* function) const noexcept {
    const std::atomic_ref slot(*slot_);
    // Release: whoever calls through the slot must see what the function needs.
    if (slot.load(std::memory_order_relaxed) != function) {
      slot.store(function, std::memory_order_release);
    }
  }

 private:
  void** slot_;
  void* original_;
};

}  // namespace shapecache::nd4j
