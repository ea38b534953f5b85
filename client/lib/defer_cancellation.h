#pragma once

#include <pthread.h>

namespace shapecache::internal {

// Disables pthread cancellation of this thread for a scope. A cancellation would unwind the stack
// from a system call, leave an update half done, and end the process at the first noexcept
// function.
class DeferCancellation {
 public:
  DeferCancellation() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state_before_); }
  DeferCancellation(const DeferCancellation&) = delete;
  DeferCancellation& operator=(const DeferCancellation&) = delete;
  ~DeferCancellation() { pthread_setcancelstate(state_before_, nullptr); }

 private:
  int state_before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace shapecache::internal
