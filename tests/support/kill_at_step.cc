#include "tests/support/kill_at_step.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace shapecache::test {
namespace {

constexpr auto kSteps = std::to_array<uint64_t>({
    SYS_close,
    SYS_fallocate,
    SYS_fchmod,
    SYS_fcntl,
    SYS_fsync,
    SYS_ftruncate,
    SYS_memfd_create,
    SYS_mremap,
    SYS_munmap,
    SYS_openat,
    SYS_pipe2,
    SYS_renameat,
    SYS_sendmsg,
    SYS_shutdown,
    SYS_unlinkat,
    SYS_write,
#ifdef SYS_rename
    SYS_rename,
    SYS_unlink,
#endif
});

std::vector<pid_t> TraceThreads(pid_t process) {
  std::vector<pid_t> threads;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/task")) {
    const pid_t thread = std::stoi(task.path().filename());
    if (ptrace(PTRACE_SEIZE, thread, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL) != 0) {
      if (thread != process) continue;  // It has just ended.
      throw std::system_error(errno, std::generic_category(), "cannot trace the daemon");
    }
    threads.push_back(thread);
    ptrace(PTRACE_INTERRUPT, thread, 0, 0);
    siginfo_t stop{};
    waitid(P_PID, thread, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL);
  }
  return threads;
}

bool EntersStep(pid_t thread) {
  // Headers from before Linux 5.3 lack PTRACE_GET_SYSCALL_INFO, and struct ptrace_syscall_info.
  constexpr int kGetSyscallInfo = 0x420e;
  constexpr uint8_t kEntry = 1;
  struct {
    uint8_t op;
    uint32_t architecture;
    uint64_t instruction_pointer;
    uint64_t stack_pointer;
    uint64_t number;
  } call{};
  syscall(SYS_ptrace, kGetSyscallInfo, thread, sizeof call, &call);
  return call.op == kEntry && std::ranges::count(kSteps, call.number) > 0;
}

// Lets the threads that have stopped go on. Returns false, and leaves it stopped, if one is about
// to take the last of `steps_left`.
bool Resume(const std::vector<pid_t>& threads, int& steps_left) {
  for (const pid_t thread : threads) {
    siginfo_t stop{};
    if (waitid(P_PID, thread, &stop, WSTOPPED | WNOHANG | __WALL) != 0 || stop.si_pid == 0) {
      continue;
    }
    if (EntersStep(thread) && --steps_left == 0) return false;
    // Any higher value is an event of the trace, and no signal.
    ptrace(PTRACE_SYSCALL, thread, 0, stop.si_status < NSIG ? stop.si_status : 0);
  }
  return true;
}

}  // namespace

bool KillAtStep(Process& victim, int step, const std::function<void()>& start,
                const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  const std::vector<pid_t> threads = TraceThreads(victim.pid());
  start();
  bool late = false;
  while (Resume(threads, step) && !done() && !late) {
    late = std::chrono::steady_clock::now() > deadline;
    // On a busy core, a yield would give up a whole time slice.
    std::this_thread::sleep_for(std::chrono::microseconds(1));
  }
  victim.Signal(SIGKILL);
  // The process cannot be reaped before the tracer has reaped its other threads.
  for (const pid_t thread : threads) {
    if (thread == victim.pid()) continue;
    for (int status = 0; waitpid(thread, &status, __WALL) > 0 && WIFSTOPPED(status);) continue;
  }
  victim.Wait();
  if (late) throw std::runtime_error("the traced process never got there");
  return step == 0;
}

}  // namespace shapecache::test
