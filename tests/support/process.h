// Real processes for tests.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace shapecache::test {

// Polls until `condition` holds. Returns false if it has not within `patience`.
[[nodiscard]] bool Eventually(const std::function<bool()>& condition,
                              std::chrono::milliseconds patience = std::chrono::seconds(60));

// A fresh directory with a short path, removed with all that is in it.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Sets an environment variable for a scope, in which the process has one thread.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
};

std::string ReadFile(const std::string& path);

// A child process. The destructor kills it, and so does the death of the thread that started it.
class Process {
 public:
  // Runs `body` in a forked child, which exits with its result, or with 99 if it throws.
  static Process Fork(const std::function<int()>& body);
  // Runs a program, with "NAME=value" `environment` added, and all its output appended to `log`.
  static Process Spawn(const std::vector<std::string>& argv, const std::string& log,
                       const std::vector<std::string>& environment = {});

  Process() = default;
  Process(Process&& other) noexcept;
  Process& operator=(Process other) noexcept;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running();
  void Signal(int signal) const;
  // Sends SIGSTOP, and returns once the process has stopped or ended.
  void Pause() const;
  void Resume() const;
  // The exit code, or 128 plus the signal that ended the process.
  int Wait();

 private:
  pid_t pid_ = -1;  // -1 once reaped.
  int status_ = 0;
};

struct Finished {
  int status = 0;  // As Process::Wait gives it.
  std::string out;
  std::string err;
};

// Runs a program to its end, with `input` as its standard input.
Finished RunProgram(const std::vector<std::string>& argv,
                    const std::vector<std::string>& environment = {},
                    const std::string& input = "");

}  // namespace shapecache::test
