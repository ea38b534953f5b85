#include "client/cli/run/child.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "client/cli/io/process_state.h"
#include "client/cli/run/exec.h"

namespace shapecache::cli {
namespace {

using internal::ThrowErrno;
using internal::UniqueFd;

sigset_t AllSignals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

// Has a blocked signal take its default effect on this process, even if it was being ignored.
void TakeEffect(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

bool IsPending(int signal) {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, signal) == 1;
}

bool IsStop(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

// Decides when this process must stop, so that the shell sees that its job has stopped.
//
// That is when the command is stopped, and job control wanted it. Some commands catch the request,
// tidy up, and then send themselves SIGSTOP. A SIGSTOP that nobody asked for does not count, since
// its sender would continue only the command. A request stands even if the command ignores it,
// since that cannot be told from a command that ignores further requests while it tidies up.
class JobState {
 public:
  void CommandStopped(int signal) {
    command_stopped_ = true;
    if (IsStop(signal)) stop_wanted_ = true;
  }
  void CommandContinued() { command_stopped_ = false; }
  void Received(int signal) {
    if (IsStop(signal)) stop_wanted_ = true;
    if (signal == SIGCONT) *this = {};
  }

  void StopIfDue() {
    if (!command_stopped_ || !stop_wanted_) return;
    if (IsPending(SIGCONT)) return;  // The job has been continued already.
    stop_wanted_ = false;
    TakeEffect(SIGTSTP);
  }

 private:
  bool command_stopped_ = false;
  bool stop_wanted_ = false;
};

// A terminal sends these to a whole process group.
bool CameFromTerminal(const siginfo_t& info) {
  const int signal = info.si_signo;
  return info.si_code == SI_KERNEL &&
         (signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH || IsStop(signal));
}

[[noreturn]] void BecomeCommand(const std::vector<std::string>& command,
                                const Child::Variables& variables, const sigset_t& mask,
                                int gate) noexcept {
  // If the parent died before this, the gate is closed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  char go = 0;
  if (read(gate, &go, 1) != 1) _exit(1);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  RestoreInheritedState();
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  Exec(command);
  const int error = errno;
  send(gate, &error, sizeof error, MSG_NOSIGNAL);
  _exit(1);
}

}  // namespace

Child::Child(const std::vector<std::string>& command, const Variables& variables) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    ThrowErrno("cannot make a socket");
  }
  gate_ = UniqueFd(ends[0]);
  const UniqueFd far_end(ends[1]);
  const sigset_t all = AllSignals();
  sigset_t inherited;
  pthread_sigmask(SIG_BLOCK, &all, &inherited);
  pid_ = fork();
  if (pid_ < 0) ThrowErrno("cannot start a process");
  if (pid_ == 0) {
    gate_ = {};
    BecomeCommand(command, variables, inherited, far_end.get());
  }
}

int Child::Run() const {
  send(gate_.get(), "", 1, MSG_NOSIGNAL);
  const int status = Wait();  // First, since the child can be stopped before it has executed.
  int error = 0;
  if (recv(gate_.get(), &error, sizeof error, MSG_DONTWAIT) > 0) throw CannotExecute{error};
  return status;
}

void Child::Relay(const siginfo_t& info) const {
  // What the command sent to its own group or to its parent must not come back to it.
  if (info.si_pid == pid_) return;
  const pid_t group = getpgid(pid_);
  if (group == getpgrp()) {
    if (!CameFromTerminal(info)) kill(pid_, info.si_signo);
    return;
  }
  // Some commands, such as `timeout`, make a group of their own, which the terminal and the shell
  // do not know.
  const bool for_whole_job =
      CameFromTerminal(info) || IsStop(info.si_signo) || info.si_signo == SIGCONT;
  kill(for_whole_job && group == pid_ ? -pid_ : pid_, info.si_signo);
}

int Child::Wait() const {
  const sigset_t all = AllSignals();
  JobState job;
  for (;;) {
    // As a container's first process, this one also inherits orphans, which it must reap.
    int status = 0;
    for (pid_t changed = 0;
         (changed = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
      if (changed != pid_) continue;
      if (WIFEXITED(status) || WIFSIGNALED(status)) return status;
      if (WIFSTOPPED(status)) job.CommandStopped(WSTOPSIG(status));
      if (WIFCONTINUED(status)) job.CommandContinued();
    }
    job.StopIfDue();
    siginfo_t info{};
    const int signal = sigwaitinfo(&all, &info);
    if (signal < 0 || signal == SIGCHLD) continue;
    job.Received(signal);
    Relay(info);
  }
}

void ExitWithWaitStatus(int status) {
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  prctl(PR_SET_DUMPABLE, 0);  // A core file of this process would replace the command's.
  TakeEffect(signal);
  _exit(128 + signal);  // A container's first process cannot be ended by its own signal.
}

}  // namespace shapecache::cli
