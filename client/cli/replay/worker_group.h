// Runs the worker processes of `replay`.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "core/os/unique_fd.h"

namespace shapecache::cli {

// The counts that a worker reports.
struct Tally {
  uint64_t hits = 0;
  uint64_t fallbacks = 0;
  uint64_t checked = 0;  // Answers compared in full.
  uint64_t wrong = 0;
  double seconds = 0;  // The time spent on lookups, not counting the checks.
};

// A worker died, or failed in some other way than a wrong answer.
class WorkerFailed : public std::runtime_error {
  using runtime_error::runtime_error;
};

// A group of forked worker processes with one barrier, called the gate. The workers start with a
// copy of the caller's memory and do not exec, so the caller must have no other thread. No worker
// outlives the WorkerGroup, or the calling process, however that process ends.
class WorkerGroup {
 public:
  // One worker's state. It is in memory that the worker shares with its parent.
  class alignas(64) Worker {
   public:
    // Waits at the gate until the parent calls Finish. Each worker must call this once.
    void WaitAtGate();

    size_t number = 0;                // Workers are numbered from 1.
    std::atomic<uint64_t> steps = 0;  // The work done so far, for the progress line.
    Tally tally;                      // The parent reads it after Finish.

   private:
    friend class WorkerGroup;

    int gate_ = -1;
    std::atomic<bool> at_gate_ = false;
    std::array<char, 512> failure_{};
  };

  using Work = std::function<void(Worker&)>;
  // Called now and then during a wait, with the sum of the workers' steps.
  using Tick = std::function<void(uint64_t steps)>;

  WorkerGroup(size_t size, const Work& work);

  // These two throw WorkerFailed or Interrupted.
  // Returns once every worker is at the gate.
  void WaitUntilAllAtGate(const Tick& tick);
  // Opens the gate and waits for the workers to exit. Returns the sum of their tallies, except that
  // `seconds` is that of the slowest worker.
  Tally Finish(const Tick& tick);

  // Valid between WaitUntilAllAtGate and Finish.
  [[nodiscard]] std::vector<pid_t> pids() const;

 private:
  // Owns a worker process. The destructor kills and reaps it, unless it has been reaped already.
  struct Child {
    Child() = default;
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    pid_t pid = 0;  // 0 once reaped.
  };

  [[noreturn]] void RunWorker(size_t index, const Work& work, pid_t parent);
  void Reap(size_t index);
  void WaitForAll(const std::function<bool(size_t index)>& done, const Tick& tick);

  std::shared_ptr<Worker[]> workers_;
  internal::UniqueFd gate_;  // The only write end of a pipe: closing it wakes every reader.
  std::vector<Child> children_;
};

}  // namespace shapecache::cli
