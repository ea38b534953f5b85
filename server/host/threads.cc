#include "server/host/threads.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <latch>
#include <system_error>
#include <thread>
#include <vector>

namespace shapecache::server {

void MakeThreadsSmall() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kSmallStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
#endif
}

int CountStartableThreads(int wanted) {
  std::latch all_started(1);
  std::vector<pid_t> ids(wanted);
  std::vector<std::thread> threads;
  threads.reserve(wanted);
  try {
    for (pid_t& id : ids) {
      threads.emplace_back([&] {
        id = static_cast<pid_t>(syscall(SYS_gettid));  // glibc wraps it only since 2.30.
        all_started.wait();
      });
    }
  } catch (const std::system_error&) {
    ids.resize(threads.size());
  }
  all_started.count_down();
  for (std::thread& thread : threads) thread.join();
  // A thread counts against the limits for a moment after it was joined, until its id is gone.
  for (const pid_t id : ids) {
    while (syscall(SYS_tgkill, getpid(), id, 0) == 0) std::this_thread::yield();
  }
  return static_cast<int>(ids.size());
}

}  // namespace shapecache::server
