#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <string>
#include <vector>

#include "core/os/unique_fd.h"

namespace shapecache::cli {

// A command that behaves as if it had been run in this process's place. It has the same standard
// streams and process group, gets the signals that this process is sent, and dies if this does.
//
// Make it while the process has one thread. From then on, signals reach this process only in Run.
class Child {
 public:
  using Variables = std::map<std::string, std::string>;

  // Thrown when the command itself cannot be executed.
  struct CannotExecute {
    int error;
  };

  // Forks, but the command does not start until Run. It gets `variables` in its environment.
  Child(const std::vector<std::string>& command, const Variables& variables);

  // Starts the command and relays signals until it ends, and stops when job control has stopped the
  // command. Returns its status, as waitpid gives it.
  [[nodiscard]] int Run() const;

 private:
  [[nodiscard]] int Wait() const;
  void Relay(const siginfo_t& info) const;

  internal::UniqueFd gate_;  // A byte to the child starts it. An errno comes back, or the end.
  pid_t pid_ = -1;
};

// Ends this process as one with that waitpid status ended: with its exit code, or by its signal.
[[noreturn]] void EndLike(int status);

}  // namespace shapecache::cli
