// Looking at processes from outside, and sharing memory with them.
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <new>
#include <string>
#include <vector>

#include "tests/support/test_daemon.h"

namespace shapecache::test {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kAddressSanitizer = true;
#else
inline constexpr bool kAddressSanitizer = false;
#endif
#ifdef __SANITIZE_THREAD__
inline constexpr bool kThreadSanitizer = true;
#else
inline constexpr bool kThreadSanitizer = false;
#endif
// Resident memory then tells of the sanitizer's quarantine and shadow, and not of the program.
inline constexpr bool kSanitized = kAddressSanitizer || kThreadSanitizer;

// Private and shared memory, without the pages of programs and libraries.
int64_t ResidentBytes(pid_t pid);
// The most that has been resident at once, with those pages.
int64_t PeakResidentBytes(pid_t pid);
// How often the process's first thread has waited for something.
int64_t TimesAsleep(pid_t pid);
int64_t OpenDescriptors(pid_t pid);
int64_t MappedArenas(pid_t pid);

// Closes every descriptor above 2, and returns the highest. glibc has closefrom only since 2.34.
int CloseAllAboveStreams();

// Whether, in the end, `observer` is the only client and nothing is held.
bool EveryoneElseLetsGo(const Client& observer);

// The command line of `shapecache COMMAND --json` for this daemon.
std::vector<std::string> JsonCliCommand(const TestDaemon& daemon, const std::string& command);

// While it lives, a process can open `spare` more descriptors. With none to spare, it cannot even
// replace those that it closes.
class DescriptorShortage {
 public:
  explicit DescriptorShortage(pid_t pid, int spare = 0);
  DescriptorShortage(const DescriptorShortage&) = delete;
  DescriptorShortage& operator=(const DescriptorShortage&) = delete;
  ~DescriptorShortage();

 private:
  pid_t pid_;
  rlimit before_{};
};

// An object that forked children share with their parent.
template <typename T>
class Shared {
 public:
  Shared() {
    void* memory =
        mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    object_ = new (memory) T();
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { munmap(object_, sizeof(T)); }

  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }

 private:
  T* object_;
};

}  // namespace shapecache::test
