#include "client/lib/process_lock.h"

#include <pthread.h>

#include <cerrno>
#include <new>
#include <utility>
#include <vector>

namespace shapecache::internal {
namespace {

struct ProcessState {
  std::mutex mutex;
  std::condition_variable condition;
  std::vector<std::weak_ptr<ForkObserver>> observers;
  const HashSeed seed = RandomHashSeed();
};

ProcessState& State();

void Notify(void (ForkObserver::*event)() noexcept) {
  const int saved_errno = errno;  // It may be fork's.
  for (const std::weak_ptr<ForkObserver>& observer : State().observers) {
    if (const std::shared_ptr<ForkObserver> alive = observer.lock()) ((*alive).*event)();
  }
  errno = saved_errno;
}

void BeforeFork() {
  State().mutex.lock();
  Notify(&ForkObserver::BeforeFork);
}

void AfterForkInParent() {
  Notify(&ForkObserver::AfterForkInParent);
  State().mutex.unlock();
}

void AfterForkInChild() {
  // The old one may count waiters that do not exist here, and destroying it would wait for them.
  new (&State().condition) std::condition_variable;
  Notify(&ForkObserver::AfterForkInChild);
  State().mutex.unlock();
}

// Never destroyed: other threads may look up while the process exits.
ProcessState& State() {
  static ProcessState* const state = [] {
    auto* fresh = new ProcessState;
    if (pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild) != 0) {
      throw std::bad_alloc();
    }
    return fresh;
  }();
  return *state;
}

// Made at load time. A first use can race with a fork, during which pthread_atfork waits, and the
// child would then wait for ever for the initialisation to end.
[[maybe_unused]] const ProcessState& kStateAtLoad = State();

}  // namespace

std::mutex& ProcessMutex() { return State().mutex; }

std::condition_variable& ProcessCondition() { return State().condition; }

const HashSeed& ProcessSeed() { return State().seed; }

void ObserveForks(std::weak_ptr<ForkObserver> observer) {
  std::erase_if(State().observers, [](const auto& other) { return other.expired(); });
  State().observers.push_back(std::move(observer));
}

}  // namespace shapecache::internal
