#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <string>
#include <vector>

#include "core/os/unique_fd.h"

namespace shapecache::cli {

// A child process that runs a command as if it had been run in this process's place. It has the
// same standard streams and process group, gets the signals that are sent to this process, and is
// killed if this process dies.
//
// Construct it while the process has only one thread. It blocks all signals from then on, and only
// Run receives them.
class Child {
 public:
  using Variables = std::map<std::string, std::string>;

  // Thrown when the command itself cannot be executed.
  struct CannotExecute {
    int error;  // The errno of execvp.
  };

  // Forks, but the command does not start until Run. It gets `variables` in its environment.
  Child(const std::vector<std::string>& command, const Variables& variables);

  // Starts the command and relays signals to it until it ends. If job control stops the command,
  // this process stops too. Returns the command's status, as waitpid gives it.
  [[nodiscard]] int Run() const;

 private:
  [[nodiscard]] int Wait() const;
  void Relay(const siginfo_t& info) const;

  // A socket to the child, which waits for one byte before it executes the command. If that fails,
  // it sends back its errno.
  internal::UniqueFd gate_;
  pid_t pid_ = -1;
};

// Ends this process in the way that the waitpid `status` describes: with the same exit code, or by
// the same signal.
[[noreturn]] void ExitWithWaitStatus(int status);

}  // namespace shapecache::cli
