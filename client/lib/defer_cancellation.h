#pragma once

#include <pthread.h>

namespace shapecache::internal {

// While this lives, pthread_cancel does not act on this thread. It would unwind the thread from a
// system call in the middle of a step, and end the process at the first noexcept function.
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
